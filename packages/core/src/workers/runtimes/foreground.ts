import type { LaunchError, WorkerRecord } from "@muster/contracts"
import { Effect, Record, type Scope } from "effect"
import type { AgentTerminal } from "../../agents/abilities.ts"
import { Host } from "../../system/Host.ts"
import { type StartedProcess, ProcessLauncher } from "../../system/ProcessLauncher.ts"
import type { Launching } from "../needs.ts"
import { agentOf, amend } from "../store/records.ts"
import type { SystemError } from "../Workers.ts"
import { prepareLaunch } from "./launch.ts"
import { terminalRuntime } from "./terminal/runtime.ts"
import { senseTerminal } from "./terminal/sense.ts"
import type { WorkerRuntime } from "./WorkerRuntime.ts"

/** The agent's terminal UI on someone's own terminal. It is read as any other but has no pane, so nothing is typed. */
export const foregroundRuntime = (ui: AgentTerminal): WorkerRuntime => ({
  ...terminalRuntime(ui),
  sense: (ledger, _panes, closely) => senseTerminal(ui, ledger, undefined, closely),
})

/** Starts the agent on the caller's own terminal, with the prompt on its command line. */
export const runInForeground = (
  record: WorkerRecord,
  prompt: string | undefined,
): Effect.Effect<StartedProcess, LaunchError | SystemError, Launching | Scope.Scope> =>
  Effect.gen(function* () {
    const { terminal } = yield* agentOf(record)
    const { program, sessionId } = yield* prepareLaunch(record, terminal?.launchArguments ?? (() => []))
    const own = Record.filter((yield* Host).env, (_, name) => name.startsWith("TMUX") || name === "TERM")
    const argv =
      prompt === undefined
        ? program.argv
        : [...program.argv, ...(terminal?.promptArguments?.(prompt) ?? ["--", prompt])]
    const process = yield* (yield* ProcessLauncher).foreground({ ...program, argv, env: { ...own, ...program.env } })
    yield* amend(record.session_id, { process: process.identity, agent_session_id: sessionId })
    return process
  })
