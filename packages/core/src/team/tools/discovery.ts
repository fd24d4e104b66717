import { type AgentName } from "@muster/contracts"
import { TeamError } from "@muster/contracts/team/errors"
import { AdoptWorkerInput, DiscoverWorkersInput } from "@muster/contracts/team/inputs"
import { Clock, Effect, Option } from "effect"
import { Conversations } from "../../history/Conversations.ts"
import { hasEnded } from "../../registry/states.ts"
import { Workers } from "../../workers/Workers.ts"
import { teamTool } from "./tool.ts"
import { lastWords } from "./transcripts.ts"
import { workerView } from "./views.ts"

interface InPane {
  readonly terminalId: string
  readonly agent: AgentName
  readonly cwd: string
  readonly sessionId: string | null
  readonly workerId: string | null
  readonly obstacle: string | null
}

/** claude-team names the pane's key after the terminal, and the session's after the agent. */
type PaneView = Readonly<Record<string, string | boolean | null>>

/** Enough to reach past a run of tool calls to the agent's last words. */
const RECENT_MESSAGES = 20

const paneView = (pane: InPane, last_assistant_preview: string | null): PaneView => {
  const [backend_id = "", paneId = ""] = pane.terminalId.split(/:(.*)/)
  return {
    backend_id,
    [backend_id === "iterm" ? "iterm_session_id" : "tmux_pane_id"]: paneId,
    project_path: pane.cwd,
    [`${pane.agent}_session_id`]: pane.sessionId,
    internal_session_id: pane.workerId,
    last_assistant_preview,
    already_managed: pane.workerId !== null,
    agent_type: pane.agent,
    obstacle: pane.obstacle,
  }
}

/** Every agent in a pane: the workers, and the others unless they have been silent for `max_age`. */
export const discoverWorkers = teamTool({
  name: "discover_workers",
  description: "Find the agents that run in terminal panes, including those that are not workers yet.",
  effect: "read",
  input: DiscoverWorkersInput,
  *handle({ max_age }) {
    const workers = yield* Workers
    const conversations = yield* Conversations
    const oldest = (yield* Clock.currentTimeMillis) - max_age * 1000
    const managed = (yield* workers.list({ machine: null })).flatMap(({ terminalId, ...worker }): Array<InPane> =>
      terminalId === null || hasEnded(worker) ? [] : [{ ...worker, terminalId, workerId: worker.id, obstacle: null }],
    )
    const others = (yield* workers.discover).map((found): InPane => ({ ...found, workerId: null }))
    const sessions: Array<PaneView> = []
    for (const pane of [...managed, ...others]) {
      // An agent that has had no prompt has no transcript, and can still be adopted.
      const recent = yield* Option.fromNullable(pane.sessionId).pipe(
        Effect.flatMap((id) => conversations.read(id, { last: RECENT_MESSAGES })),
        Effect.orElseSucceed(() => undefined),
      )
      const isSilent = recent !== undefined && Number(recent.conversationMtimeNs) / 1e6 < oldest
      if (pane.workerId !== null || !isSilent)
        sessions.push(paneView(pane, lastWords(recent?.messages ?? [], "assistant")))
    }
    return { sessions, count: sessions.length, unmanaged_count: sessions.length - managed.length }
  },
})

const prefixed = (prefix: string, id: string | undefined): string | undefined =>
  id && (id.startsWith(prefix) ? id : prefix + id)

export const adoptWorker = teamTool({
  name: "adopt_worker",
  description: "Make an agent that discover_workers found into a worker.",
  effect: "write",
  input: AdoptWorkerInput,
  *handle(input) {
    const workers = yield* Workers
    const terminalId = prefixed("tmux:", input.tmux_pane_id) || prefixed("iterm:", input.iterm_session_id)
    if (!terminalId) {
      return yield* new TeamError({ message: "Give tmux_pane_id or iterm_session_id.", hint: "See discover_workers." })
    }
    const existing = (yield* workers.list({ machine: null })).find(
      (worker) => worker.terminalId === terminalId && !hasEnded(worker),
    )
    if (existing !== undefined) {
      return yield* new TeamError({
        message: `${terminalId} is the worker ${existing.name} already.`,
        hint: "Use it by that name.",
        details: { existing_session: workerView(existing) },
      })
    }
    const worker = yield* workers.adopt(terminalId, { name: input.session_name })
    return { success: true, message: `Adopted ${terminalId} as ${worker.name}.`, session: workerView(worker) }
  },
})
