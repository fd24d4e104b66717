import { runInside } from "./sandbox/inside.ts"
import { runWarden } from "./sandbox/warden.ts"

// The program that contains another: see sandbox/warden.ts.
const argv = process.argv.slice(2)
if (argv[0] === "--inside") runInside()
else void runWarden(argv)
