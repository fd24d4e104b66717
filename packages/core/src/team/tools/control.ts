import { InvalidInputError } from "@muster/contracts"
import {
  AnnotateWorkerInput,
  ResumeWorkerInput,
  WithdrawMessageInput,
  WorkerInput,
} from "@muster/contracts/team/inputs"
import { Workers } from "../../workers/Workers.ts"
import { teamTool } from "./tool.ts"
import { acted, workerView } from "./views.ts"

export const annotateWorker = teamTool({
  name: "annotate_worker",
  description: "Keep a note on a worker, shown in listings. The worker doesn't see it.",
  effect: "write",
  input: AnnotateWorkerInput,
  *handle({ session_id, badge, annotation }) {
    const note = badge ?? annotation
    if (note === undefined) return yield* new InvalidInputError({ message: "Give the note as badge or annotation." })
    const { name } = yield* (yield* Workers).note(session_id, note)
    return { success: true, session_id, annotation: note, badge: note, message: `Saved the note on ${name}.` }
  },
})

export const interruptWorker = teamTool({
  name: "interrupt_worker",
  description: "End a worker's running turn. It stays open, with its conversation.",
  effect: "destroy",
  input: WorkerInput,
  *handle({ session_id }) {
    return acted(yield* (yield* Workers).interrupt(session_id))
  },
})

export const retryWorker = teamTool({
  name: "retry_worker",
  description:
    "Have a worker go on after a turn that failed, was cut off or hit a usage limit. Any other is left alone.",
  effect: "write",
  input: WorkerInput,
  *handle({ session_id }) {
    const worker = yield* (yield* Workers).retry(session_id)
    return worker ? { retried: true, session: workerView(worker) } : { retried: false }
  },
})

export const withdrawMessage = teamTool({
  name: "withdraw_message",
  description: "Take a queued message back before it goes.",
  effect: "write",
  input: WithdrawMessageInput,
  *handle({ session_id, message_id }) {
    return acted(yield* (yield* Workers).withdraw(session_id, message_id ? [message_id] : "all"))
  },
})

export const resumeWorker = teamTool({
  name: "resume_worker",
  description:
    "Restart a stopped or closed worker in its conversation and worktree. A turn that was cut off isn't repeated.",
  effect: "write",
  input: ResumeWorkerInput,
  *handle({ session_id, hold }) {
    return acted(yield* (yield* Workers).resume(session_id, { hold }))
  },
})
