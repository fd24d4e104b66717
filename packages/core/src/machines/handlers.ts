import { InvalidInputError } from "@muster/contracts"
import { Effect, Schema, Stream } from "effect"
import { Conversations } from "../history/Conversations.ts"
import { Merging } from "../merging/Merging.ts"
import type { WorkersDependencies } from "../workers/needs.ts"
import { Workers } from "../workers/Workers.ts"
import * as Calls from "./calls.ts"
import type { Outcome } from "./frames.ts"

/** What a machine does for each call. */

type Local = Conversations | Workers | WorkersDependencies

export interface Handler {
  readonly name: string
  readonly kind: "read" | "write"
  readonly run: (input: unknown, emit: (item: unknown) => Effect.Effect<void>) => Effect.Effect<Outcome, never, Local>
}

export const failed = (_tag: string, message: string): Outcome => ({ error: { _tag, message } })

/** A newer muster's option is refused: one that was ignored could be a limit that its user counts on. */
const handle = <Input, Output, Error extends { readonly _tag: string; readonly message: string }, Item>(
  call: Calls.Call<Input, Output, Error, Item>,
  body: (input: Input, emit: (item: Item) => Effect.Effect<void>) => Effect.Effect<Output, NoInfer<Error>, Local>,
): Handler => ({
  name: call.name,
  kind: call.kind,
  run: (sent, emit) =>
    Effect.matchEffect(Schema.decode(call.input, { onExcessProperty: "error" })(sent), {
      onFailure: () =>
        Effect.succeed(failed("TooOld", `muster is too old for this "${call.name}" or its options. Upgrade it there.`)),
      onSuccess: (input) =>
        Effect.match(
          body(input, (item) => emit(Schema.encodeSync(call.item)(item))),
          {
            onSuccess: (value): Outcome => ({ value: Schema.encodeSync(call.output)(value) }),
            onFailure: (error): Outcome => ({
              error: Object.assign({ _tag: error._tag, message: error.message }, Schema.encodeSync(call.error)(error)),
            }),
          },
        ),
    }),
})

const each = <A, E, R>(
  items: Stream.Stream<A, E, R>,
  emit: (item: A) => Effect.Effect<void>,
): Effect.Effect<null, E, R> => Effect.as(Stream.runForEach(items, emit), null)

/** `merging` is first run when a call needs it, so that a listing doesn't wait for that code to load. */
export const makeHandlers = (
  merging: Effect.Effect<Merging["Type"]>,
): Effect.Effect<ReadonlyArray<Handler>, never, Conversations | Workers> =>
  Effect.map(Effect.all([Workers, Conversations]), ([workers, conversations]) => [
    handle(Calls.Spawn, ({ request, ...options }) => workers.spawn(request, options)),
    handle(Calls.Send, ({ ref, text, ...options }) => workers.send(ref, text, options)),
    handle(Calls.AwaitReply, ({ ref, messageId, ...options }) => workers.awaitReply(ref, messageId, options)),
    handle(Calls.Wait, ({ refs, ...options }) => workers.wait(refs, options)),
    handle(Calls.List, workers.list),
    handle(Calls.Watch, (options, emit) => each(workers.watch(options), emit)),
    handle(Calls.Get, ({ ref }) => workers.get(ref)),
    handle(Calls.Screen, ({ ref }) => workers.screen(ref)),
    handle(Calls.Diff, ({ ref }) => workers.diff(ref)),
    handle(Calls.Directory, ({ ref }) => workers.directory(ref)),
    handle(Calls.Note, ({ ref, text }) => workers.note(ref, text)),
    handle(Calls.Withdraw, ({ ref, messageIds }) => workers.withdraw(ref, messageIds)),
    handle(Calls.Retry, ({ ref }) => workers.retry(ref)),
    handle(Calls.Interrupt, ({ ref }) => workers.interrupt(ref)),
    handle(Calls.Approve, ({ ref, ...options }) => workers.approve(ref, options)),
    handle(Calls.Deny, ({ ref, ...options }) => workers.deny(ref, options)),
    handle(Calls.Answer, ({ ref, text, ...options }) => workers.answer(ref, text, options)),
    handle(Calls.Close, ({ ref, ...options }) => workers.close(ref, options)),
    handle(Calls.Resume, ({ ref, ...options }) => workers.resume(ref, options)),

    handle(Calls.Merge, ({ refs, ...options }, onProgress) =>
      Effect.flatMap(merging, (it) => it.merge(refs, { ...options, onProgress })),
    ),
    handle(Calls.Sync, ({ refs, ...options }, onProgress) =>
      Effect.flatMap(merging, (it) => it.sync(refs, { ...options, onProgress })),
    ),
    handle(Calls.Commit, ({ ref }) => Effect.flatMap(merging, (it) => it.commit(ref))),
    handle(Calls.Landed, ({ ref }) => Effect.flatMap(merging, (it) => it.landed(ref))),
    handle(Calls.Files, ({ ref }) => Effect.flatMap(merging, (it) => it.files(ref))),
    handle(Calls.PullRequest, ({ ref, ...options }) => Effect.flatMap(merging, (it) => it.pullRequest(ref, options))),
    handle(Calls.Changes, ({ ids }) =>
      Effect.gen(function* () {
        const named = (yield* workers.list({ all: true })).filter(({ id }) => ids.includes(id))
        return [...(yield* (yield* merging).changes(named))]
      }),
    ),

    handle(Calls.Read, ({ ref, ...options }, onBatch) => conversations.read(ref, { ...options, onBatch })),
    handle(Calls.Follow, ({ ref, ...options }, emit) => each(conversations.follow(ref, options), emit)),
    handle(Calls.Usage, ({ ref, ...options }) => workers.usage(ref, options)),
    handle(Calls.Events, (query, onBatch) => workers.events({ ...query, onBatch })),
    handle(Calls.FollowEvents, (query, emit) => each(workers.followEvents(query), emit)),
  ])

/** Does what `Calls.Foreground` encodes, on this process's terminal. Gives the exit code. */
export const runForeground = Effect.fnUntraced(function* (encoded: string) {
  const { ref, argv } = yield* Effect.mapError(
    Schema.decode(Calls.Foreground)(encoded),
    () => new InvalidInputError({ message: "--run is for another machine's muster to fill in." }),
  )
  return argv === undefined
    ? yield* Effect.as((yield* Workers).attach(ref), 0)
    : yield* (yield* Workers).exec(ref, argv)
})
