import { TeamError } from "@muster/contracts/team/errors"
import { AnswerWorkerInput, DenyWorkerInput, DialogInput } from "@muster/contracts/team/inputs"
import { Workers } from "../../workers/Workers.ts"
import { requirePermissionChanges } from "./permissions.ts"
import { teamTool } from "./tool.ts"
import { acted } from "./views.ts"

/** Every dialog that can be approved grants something: a tool call, a folder's trust, or bypassing permissions. */
export const approveWorker = teamTool({
  name: "approve_worker",
  description:
    "Allow, once, what a worker is waiting for: a tool call, or trusting its folder. Refused unless the user has " +
    "turned on the setting mcp.allow_permission_changes.",
  effect: "destroy",
  input: DialogInput,
  *handle({ session_id, request_id }) {
    yield* requirePermissionChanges("Approving a request")
    return acted(yield* (yield* Workers).approve(session_id, { request: request_id }))
  },
})

export const denyWorker = teamTool({
  name: "deny_worker",
  description: "Refuse what a worker is waiting for, which without a reason ends its turn.",
  effect: "write",
  input: DenyWorkerInput,
  *handle({ session_id, request_id, reason }) {
    return acted(yield* (yield* Workers).deny(session_id, { request: request_id, reason }))
  },
})

/** Answers a question or a tick list, and nothing else: typed into a permission dialog, "1" would approve it. */
export const answerWorker = teamTool({
  name: "answer_worker",
  description: 'Answer the question that a worker is waiting on (waiting_for.kind is "question", or multiple is true).',
  effect: "write",
  input: AnswerWorkerInput,
  *handle({ session_id, answer, as, and, request_id }) {
    const workers = yield* Workers
    const { id, name, waitingFor } = yield* workers.get(session_id)
    const isQuestion = waitingFor?.kind === "question" || waitingFor?.multiple === true
    if (!isQuestion || (request_id ?? waitingFor.requestId) !== waitingFor.requestId) {
      return yield* new TeamError({
        message: `${name} is not asking ${request_id === undefined ? "a" : "that"} question, so nothing was typed.`,
        hint: "examine_worker shows what it waits for. A permission takes approve_worker or deny_worker.",
      })
    }
    if (waitingFor.kind !== "question") yield* requirePermissionChanges("Enabling a project's MCP servers")
    return acted(yield* workers.answer(id, answer, { as, and, request: waitingFor.requestId }))
  },
})
