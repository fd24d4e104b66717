// The command line's start-up, against Node's own.
import { MUSTER, report, reportMeasurement, sideBySide } from "./support/index.ts"

const [node, version] = await sideBySide([{ args: ["-e", "0"] }, { args: [MUSTER, "--version"] }], 21)
reportMeasurement("node -e 0", node)
reportMeasurement("muster --version", version)
report("--version against node -e 0", version.wallMs / node.wallMs, "×", { atMost: 2 })
