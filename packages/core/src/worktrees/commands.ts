import { type Advice, WorktreeError } from "@muster/contracts"
import { Effect } from "effect"
import { containedAt } from "../sandbox/checkout.ts"
import { contain } from "../sandbox/contain.ts"
import { ofRepository } from "../settings/repository.ts"
import { Settings } from "../settings/Settings.ts"
import { Host } from "../system/Host.ts"
import { bounded } from "../system/patience.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { WORKER_VARIABLE } from "../system/ProcessTracker.ts"
import { withoutGitLocation } from "./git.ts"
import type { Note } from "./notes.ts"

/** A repository's commands come from the user's settings alone: a repository that could name one could run anything. */

const LABELS = { setup: "set-up", check: "check", teardown: "teardown" }
const LINES_SHOWN = 20

export const WITHOUT_WORKTREE: Advice = { options: { worktree: false }, to: "work in the checkout itself" }

export const PORT_VARIABLE = "MUSTER_PORT"
export const PORTS_EACH = 10
/** Checks have the ports from here down and workers those above, so that no check meets a worker's own server. */
export const CHECK_PORT = 20000

/** The commands that the settings have for a repository, which they may name by any of `paths`. */
export const commandsFor = Effect.fnUntraced(function* (kind: keyof typeof LABELS, paths: ReadonlyArray<string>) {
  return yield* ofRepository((yield* Settings.current).worktrees[kind], paths)
})

export interface CommandPlace {
  readonly repo: string
  readonly path: string
  /** Whose processes they are. */
  readonly owner: string
  readonly port: number | undefined
}

/** Contained, if its worktree is. */
export const shellProgram = Effect.fnUntraced(function* (command: string, { repo, path, owner, port }: CommandPlace) {
  const env = {
    ...withoutGitLocation((yield* Host).env),
    MUSTER_REPO: repo,
    MUSTER_WORKTREE: path,
    [WORKER_VARIABLE]: owner,
    ...(port !== undefined && { [PORT_VARIABLE]: String(port) }),
  }
  const [program, checkout] = [{ argv: ["/bin/sh", "-c", command], cwd: path, env }, yield* containedAt(path)]
  if (checkout === undefined) return program
  return yield* contain(
    program,
    { top: checkout.top, checkout, role: checkout.role, access: "write" },
    { read: [repo] },
  )
})

export const runCommands = Effect.fnUntraced(function* (
  kind: "setup" | "teardown",
  root: string,
  path: string,
  { workerId, port, source = root }: Pick<Note, "workerId" | "port" | "source">,
) {
  const minutes = (yield* Settings.current).worktrees.timeout_minutes
  const subject = `The ${LABELS[kind]} command of ${root}`
  const late = (seconds: number): WorktreeError => {
    const limit = seconds < minutes * 60 ? "--timeout" : "worktrees.timeout_minutes"
    const message = `${subject} didn't end within ${seconds} s, and was ended. Fix worktrees.${kind}, or raise ${limit}.`
    return new WorktreeError({ message })
  }
  for (const command of yield* commandsFor(kind, [root, source])) {
    const program = yield* shellProgram(command, { repo: source, path, owner: workerId ?? "", port })
    const { exitCode, stdout, stderr } = yield* bounded(
      `${minutes} minutes`,
      late,
    )((yield* ProcessLauncher).run(program))
    if (exitCode === 0) continue
    const lastLines = `${stdout}${stderr}`.trimEnd().split("\n").slice(-LINES_SHOWN).join("\n")
    const wayRound = kind === "setup" ? "" : ", or close with --discard"
    const cause = `${subject} exited ${exitCode}. Fix worktrees.${kind} in the config${wayRound}.`
    yield* new WorktreeError({
      message: `${cause}\n${lastLines}`.trimEnd(),
      ...(kind === "setup" && { advice: [WITHOUT_WORKTREE], isSetUp: true }),
    })
  }
})
