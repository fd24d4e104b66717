#!/usr/bin/env node
import { useCodeCache } from "@muster/node/codeCache"

useCodeCache()
void import("./main.ts").then(async ({ main }) => {
  await main()
  // Node would first finish collecting garbage, which is a tenth of a short command's time.
  const isQuiet = process.getActiveResourcesInfo().every((kind) => kind === "PipeWrap" || kind === "TTYWrap")
  if (isQuiet && process.stdout.writableLength + process.stderr.writableLength === 0) process.exit()
})
