import { InvalidInputError } from "@muster/contracts"
import { type AnnotateWorkerInput } from "@muster/contracts/team/inputs"
import { Effect } from "effect"
import { type ControlError, Workers } from "../../workers/Workers.ts"

export interface Annotated {
  readonly success: true
  readonly session_id: string
  readonly annotation: string
  readonly badge: string
  readonly message: string
}

/** The tool `annotate_worker`. */
export const annotateWorker = ({
  session_id,
  badge,
  annotation,
}: typeof AnnotateWorkerInput.Type): Effect.Effect<Annotated, ControlError, Workers> =>
  Effect.gen(function* () {
    const note = badge ?? annotation
    if (note === undefined) return yield* new InvalidInputError({ message: "Give the note as badge or annotation." })
    const { name } = yield* (yield* Workers).note(session_id, note)
    return { success: true, session_id, annotation: note, badge: note, message: `Saved the note on ${name}.` }
  })
