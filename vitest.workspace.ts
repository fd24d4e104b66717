// Unit tests share their modules: loading Effect afresh for each file takes longer than the tests do.
export default [
  {
    test: {
      name: "unit",
      isolate: false,
      include: ["packages/**/*.test.{ts,tsx}"],
      testTimeout: 60_000,
      hookTimeout: 60_000,
    },
  },
  { test: { name: "e2e", include: ["e2e/**/*.test.ts"], testTimeout: 180_000, hookTimeout: 180_000 } },
]
