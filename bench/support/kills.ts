import type { Sandbox } from "../../e2e/support/index.ts"

export type Victim = "the run" | "tmux" | "an agent" | "everything"

/** An agent's own process, which is the first to carry a worker's id. */
async function agentsIn(box: Sandbox): Promise<ReadonlyArray<number>> {
  const { stdout } = await box.run("ps", "-o", "pid=,args=", "-p", box.processes().join())
  return stdout.split("\n").flatMap((line) => (/^\s*\d+ \S*\/(claude|codex)(\.exe)? /.test(line) ? parseInt(line) : []))
}

/** Sends SIGKILL to processes of this sandbox. Undefined if there was no such victim. A run that it kills has ended. */
export async function killSomething(
  box: Sandbox,
  run: ReturnType<Sandbox["startMuster"]>,
  victim: Victim | undefined,
  below: (limit: number) => number,
): Promise<Victim | undefined> {
  if (victim === "tmux") return (await box.run("tmux", "kill-server")).code === 0 ? victim : undefined
  const agents = victim === "an agent" ? await agentsIn(box) : []
  const pids =
    victim === "everything"
      ? box.processes()
      : victim === "the run"
        ? [run.child.pid ?? NaN]
        : agents.slice(below(agents.length || 1)).slice(0, 1)
  if (pids.length === 0 || run.child.exitCode !== null) return undefined
  for (const pid of pids) {
    try {
      process.kill(pid, "SIGKILL")
    } catch {
      // It ended by itself.
    }
  }
  if (victim !== "an agent") await run.exited
  return victim
}
