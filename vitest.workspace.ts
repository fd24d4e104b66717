export default [
  {
    test: {
      name: "unit",
      include: ["packages/**/*.test.{ts,tsx}"],
      testTimeout: 60_000,
      hookTimeout: 60_000,
    },
  },
  { test: { name: "e2e", include: ["e2e/**/*.test.ts"], testTimeout: 180_000, hookTimeout: 180_000 } },
]
