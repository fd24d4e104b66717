// Runs a command with no network but loopback, where the machine allows that, so that no agent can reach a real API.
import { spawnSync } from "node:child_process"

const LOOPBACK_UP = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up'
const isolation =
  process.getuid?.() === 0
    ? ["--net", "sh", "-c", `${LOOPBACK_UP} && exec "$@"`, "sh"]
    : // A user namespace lends the capability to bring loopback up, which is given back before the command runs.
      [
        ...["--map-current-user", "--keep-caps", "--net", "sh", "-c"],
        `${LOOPBACK_UP} && exec setpriv --ambient-caps -all --inh-caps -all "$@"`,
        "sh",
      ]

const allowed = spawnSync("unshare", [...isolation, "true"]).status === 0
if (!allowed) console.error("This machine gives no private network (unshare and ip), so this runs with the usual one.")

const [program, ...args] = [...(allowed ? ["unshare", ...isolation] : []), ...process.argv.slice(2)]
// Ctrl-C reaches the command too, which may have cleaning up to do before the prompt returns.
process.on("SIGINT", () => {})
const { status, error } = spawnSync(program, args, { stdio: "inherit" })
if (error !== undefined) throw error
process.exitCode = status ?? 1
