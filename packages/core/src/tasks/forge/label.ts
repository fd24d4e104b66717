import { InvalidInputError, type TaskRunRequest } from "@muster/contracts"
import { Clock, Effect } from "effect"
import { Forge } from "../../forge/Forge.ts"
import { Settings } from "../../settings/Settings.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { makePlaces, prepare } from "../add.ts"
import { TaskStore } from "../TaskStore.ts"
import { draftsByLabel } from "./intake.ts"

/** A run that takes issues as they get a label. */

/** What each of those tasks is added with. Its target is fixed now, whatever is checked out later. */
export const checkLabel = Effect.fnUntraced(function* ({ label, follow, dir, defaults = {} }: TaskRunRequest) {
  if (label === undefined && Object.values(defaults).every((value) => value === undefined)) return undefined
  if (!label?.trim() || !follow) {
    const message = "A run takes issues, and options for their tasks, only with both --follow and --label."
    return yield* new InvalidInputError({ message })
  }
  const request = { dir, ...defaults }
  const [trial] = yield* prepare([{ request: { ...request, prompt: label } }], yield* makePlaces)
  const into = trial?.into ?? ""
  yield* (yield* Forge).open((yield* makeResolvePath)(request.dir ?? "."), into)
  return { ...request, into, label }
})

/** Never ends. Each trouble, and each issue that is left out, is said once. */
export const followLabel = Effect.fnUntraced(function* (
  request: NonNullable<Effect.Effect.Success<ReturnType<typeof checkLabel>>>,
) {
  const known: Array<number> = []
  let said: ReadonlyArray<string> = []
  const take = Effect.gen(function* () {
    const placeFor = yield* makePlaces
    const { drafts, leftOut, taken } = yield* draftsByLabel(request, placeFor, known)
    known.push(...taken)
    if (drafts.length > 0) yield* (yield* TaskStore).add(yield* prepare(drafts, placeFor))
    return leftOut
  })
  for (;;) {
    const result = yield* Effect.either(take)
    const news = result._tag === "Right" ? result.right : [result.left.message]
    for (const message of news) if (!said.includes(message)) yield* Effect.logWarning(message)
    said = result._tag === "Right" ? news : [...new Set([...said, ...news])]
    const retryAt = result._tag === "Left" && result.left._tag === "ForgeError" ? result.left.retryAt : undefined
    const seconds = yield* Effect.match(Settings.current, {
      onSuccess: ({ tasks }) => tasks.poll_seconds,
      onFailure: () => 1,
    })
    yield* Effect.sleep(Math.max(seconds * 1000, retryAt ? Date.parse(retryAt) - (yield* Clock.currentTimeMillis) : 0))
  }
})
