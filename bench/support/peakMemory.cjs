// Preloaded into a measured Node program. Reports its peak resident memory, in KiB, on descriptor 3.
process.on("exit", () => process.getBuiltinModule("node:fs").writeSync(3, `${process.resourceUsage().maxRSS}\n`))
