import { defineConfig } from "vitest/config"

// Run by `npm run check:package`, which makes the installs first.
export default defineConfig({
  test: { include: ["*.check.ts"], maxWorkers: 2, minWorkers: 2, testTimeout: 300_000, hookTimeout: 180_000 },
})
