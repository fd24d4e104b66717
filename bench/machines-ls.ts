// `ls` over three machines behind real sshds, against the slowest `ssh HOST muster ls`: on bare loopback, and with round
// trips of 40 ms (`--round-trip=N`). All four machines share this one's cores. Then what a silent machine costs.
import { succeeded } from "../e2e/support/index.ts"
import { inFleet } from "./support/fleet.ts"
import { MUSTER, numberOption, report, sideBySide } from "./support/index.ts"

await inFleet(3, {}, async (laptop, machines) => {
  for (const { name } of machines) {
    const where = ["--machine", name, "--dir", "shop", "--no-worktree", "--headless"]
    for (let count = 0; count < 3; count++) succeeded(await laptop.muster("spawn", ...where))
  }
  const { env } = laptop
  const ls = { args: [MUSTER, "ls", "--json"], env }
  const singles = machines.map(({ host }) => ({
    executable: "ssh",
    args: [...host.ssh.split(" ").slice(1), host.destination, "muster ls --json"],
    env,
  }))
  const idle = (stdout: string): number =>
    JSON.parse(stdout).workers.filter(({ state }: { state: string }) => state === "idle").length

  for (const roundTrip of [0, numberOption("round-trip", 40)]) {
    for (const { host } of machines) host.delayMs = roundTrip / 2
    const [all, ...each] = await sideBySide([ls, ...singles])
    const slowest = Math.max(...each.map(({ wallMs }) => wallMs))
    report(`round trips of ${roundTrip} ms: the slowest ssh HOST muster ls`, slowest, "ms")
    report("  ls over all three", all.wallMs, "ms")
    report("  ratio", all.wallMs / slowest, "×", { atMost: 1.5 })
    report("  workers not listed as idle", 9 - idle(all.stdout), "", { atMost: 0 })
  }

  for (const { host } of machines) await host.set("silent")
  const alone = { ...ls, env: { ...env, MUSTER_HOME: `${laptop.root}/no-machines` } }
  const [silent, none] = await sideBySide([ls, alone], 3)
  report("what silent machines add to ls", silent.wallMs - none.wallMs, "ms", { atMost: 2000 })
})
