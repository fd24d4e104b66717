import { useCodeCache } from "./codeCache.ts"

// A thread that counts tokens: see meterThreads.ts.
useCodeCache()
void import("./meterForParent.ts").then(({ meterForParent }) => meterForParent())
