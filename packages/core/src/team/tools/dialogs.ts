import { type Worker } from "@muster/contracts"
import { TeamError } from "@muster/contracts/team/errors"
import { type AnswerWorkerInput, type DialogInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import type { Settings } from "../../settings/Settings.ts"
import { type ControlError, Workers } from "../../workers/Workers.ts"
import { requirePermissionChanges } from "./permissions.ts"

/** Every dialog that can be approved grants something: a tool call, a folder's trust, or bypassing permissions. */
export const approveDialog = ({
  session_id,
  request_id,
}: typeof DialogInput.Type): Effect.Effect<Worker, TeamError | ControlError, Workers | Settings> =>
  Effect.zipRight(
    requirePermissionChanges("Approving a request"),
    Effect.flatMap(Workers, (workers) => workers.approve(session_id, { request: request_id })),
  )

/** Answers a question or a tick list, and nothing else: typed into a permission dialog, "1" would approve it. */
export const answerQuestion = ({
  session_id,
  answer,
  as,
  request_id,
}: typeof AnswerWorkerInput.Type): Effect.Effect<Worker, TeamError | ControlError, Workers | Settings> =>
  Effect.gen(function* () {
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
    return yield* workers.answer(id, answer, { as, request: waitingFor.requestId })
  })
