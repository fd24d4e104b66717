import type { Notice, SendResult } from "@muster/contracts"
import { Effect, Either, Option, Schema } from "effect"
import { api, type Failure, isUnanswered } from "../api/client.ts"
import { makeSavedStore, makeStore, type Store } from "../lib/store.ts"

const How = Schema.Struct({
  now: Schema.optional(Schema.Boolean),
  queue: Schema.optional(Schema.Boolean),
  budget: Schema.optional(Schema.Number),
})
export type How = typeof How.Type

/** Saved before a message goes, and until the server has answered. A repeat has the same key, and so goes once. */
const Attempt = Schema.Struct({ key: Schema.String, text: Schema.String, how: How, at: Schema.Number })
type Attempt = typeof Attempt.Type
const decode = Schema.decodeUnknownOption(Schema.parseJson(Attempt))

const RETRY_MS = 2000
/** An older message might no longer be wanted, so it goes again only if the person sends it. */
const RETRY_FOR_MS = 10 * 60_000

export type Progress =
  | { readonly kind: "writing" | "sending" | "unknown" }
  | { readonly kind: "sent"; readonly result: SendResult }
  | ({ readonly kind: "refused"; readonly needsPerson: boolean } & Notice)

/** What a person writes to one worker. It outlasts a change of view, and a reload. */
export interface Draft {
  readonly text: Store<string | null>
  readonly progress: Store<Progress>
  readonly write: (text: string) => void
  readonly send: (how: How) => void
}

const makeDraft = (id: string): Draft => {
  const text = makeSavedStore(`muster.draft.${id}`)
  const saved = makeSavedStore(`muster.sending.${id}`)
  const progress = makeStore<Progress>({ kind: "writing" })
  const unanswered = (): Attempt | undefined =>
    Option.getOrUndefined(Option.filter(decode(saved.get()), (attempt) => attempt.text === text.get()))
  let timer: ReturnType<typeof setTimeout> | undefined

  const post = async (attempt: Attempt): Promise<void> => {
    clearTimeout(timer)
    const payload = { ...attempt.how, text: attempt.text, key: attempt.key }
    const outcome = await Effect.runPromise(Effect.either(api.workers.send({ path: { id }, payload })))
    // Another try was answered first, here or in another tab, or the text has been changed.
    if (unanswered()?.key !== attempt.key) return lookAgain()
    if (Either.isLeft(outcome) && isUnanswered(outcome.left)) {
      progress.set({ kind: "unknown" })
      clearTimeout(timer)
      return void (timer = setTimeout(lookAgain, RETRY_MS))
    }
    if (Either.isRight(outcome)) text.set(null)
    saved.set(null)
    progress.set(
      Either.match(outcome, {
        onRight: (result): Progress => ({ kind: "sent", result }),
        onLeft: ({ _tag, message, advice }: Failure) => ({
          kind: "refused",
          message,
          advice,
          needsPerson: _tag === "WorkerWaitingError",
        }),
      }),
    )
  }

  const lookAgain = (): void => {
    const attempt = unanswered()
    if (attempt !== undefined) progress.set({ kind: "unknown" })
    else if (["sending", "unknown"].includes(progress.get().kind)) progress.set({ kind: "writing" })
    if (attempt !== undefined && Date.now() - attempt.at < RETRY_FOR_MS) void post(attempt)
  }
  lookAgain()

  return {
    text,
    progress,
    write: (value) => {
      text.set(value || null)
      progress.set({ kind: unanswered() ? "unknown" : "writing" })
    },
    send: (how) => {
      const attempt = { key: unanswered()?.key ?? crypto.randomUUID(), text: text.get() ?? "", how, at: Date.now() }
      saved.set(JSON.stringify(attempt))
      progress.set({ kind: "sending" })
      void post(attempt)
    },
  }
}

const drafts = new Map<string, Draft>()

export const draftFor = (workerId: string): Draft => {
  const draft = drafts.get(workerId) ?? makeDraft(workerId)
  drafts.set(workerId, draft)
  return draft
}
