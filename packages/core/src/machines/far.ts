import type { FileSystem, Path } from "@effect/platform"
import { type Conversation, InvalidInputError, type MergeProgress, type Message } from "@muster/contracts"
import { Effect, type Scope } from "effect"
import { parse } from "shell-quote"
import type { Conversations } from "../history/Conversations.ts"
import type { Merging, SyncOptions } from "../merging/Merging.ts"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { withDeadline } from "../system/patience.ts"
import { dependencies } from "../tracing.ts"
import { type Caller, isLinkError, makeCaller, newKey, streamOf } from "./caller.ts"
import * as Calls from "./calls.ts"
import { makeFarWorkers } from "./farWorkers.ts"
import { farId, farMerge } from "./labels.ts"
import { lastSeen } from "./lastSeen.ts"
import { type Link, makeLink } from "./link.ts"
import type { Far } from "./Machines.ts"
import { type Route, splitRef } from "./routes.ts"
import { Ssh, type SshCommand } from "./Ssh.ts"

/** Another machine's services, over its link. None of this is loaded until a machine is added. */

export type Reaching = FileLock | FileReader | FileSystem.FileSystem | Host | Path.Path | Settings | Ssh

/** How long a question to all machines waits for the link to one. */
const CONNECT_PATIENCE = "5 seconds"

const farMerging = (machine: string, { ask }: Caller): Merging["Type"] => {
  const withProgress = ({ onProgress }: SyncOptions): { onItem: (progress: MergeProgress) => Effect.Effect<void> } => ({
    onItem: (progress) => onProgress?.({ ...progress, worker: `${progress.worker}@${machine}` }) ?? Effect.void,
  })
  const inTurn =
    (call: typeof Calls.Merge): Merging["Type"]["merge"] =>
    (refs, options = {}) =>
      Effect.gen(function* () {
        if (options.guard) return yield* new InvalidInputError({ message: `A guard can't run on ${machine}.` })
        const input = { ...options, refs, key: options.key ?? (yield* newKey) }
        const results = yield* ask(call, Effect.succeed(input), withProgress(options))
        return results.map((result) => farMerge(machine, result))
      })
  return {
    merge: inTurn(Calls.Merge),
    sync: inTurn(Calls.Sync),
    commit: (ref) => ask(Calls.Commit, Effect.succeed({ ref })),
    landed: (ref) => ask(Calls.Landed, Effect.succeed({ ref })),
    files: (ref) => ask(Calls.Files, Effect.succeed({ ref })),
    pullRequest: (ref, options) => ask(Calls.PullRequest, Effect.succeed({ ...options, ref })),
    changes: (workers) =>
      ask(Calls.Changes, Effect.succeed({ ids: workers.map(({ id }) => splitRef(id)?.[0] ?? id) })).pipe(
        withDeadline(CONNECT_PATIENCE),
        Effect.catchIf(isLinkError, () => Effect.succeed([])),
        Effect.map(
          (all) =>
            new Map(
              all.map(([id, changes]) => [
                farId(machine, id),
                { ...changes, overlaps: changes.overlaps.map((name) => `${name}@${machine}`) },
              ]),
            ),
        ),
      ),
  }
}

const farConversations = (machine: string, { attempt, persist }: Caller): Conversations["Type"] => {
  return {
    read: (ref, options = {}) =>
      Effect.suspend(() => {
        const early: Array<ReadonlyArray<Message>> = []
        const onItem = options.onBatch ?? ((batch) => Effect.sync(() => void early.push(batch)))
        return attempt(Calls.Read, Effect.succeed({ ...options, ref }), { onItem }).pipe(
          Effect.map((rest) => ({ ...rest, messages: [...early.flat(), ...rest.messages] })),
        )
      }),
    follow: (ref, options = {}) =>
      streamOf((emit: (update: Conversation) => Effect.Effect<void>) => {
        let range = options
        const onItem = (update: Conversation): Effect.Effect<void> => (
          (range = { cursor: update.cursor }),
          emit(update)
        )
        const following = attempt(
          Calls.Follow,
          Effect.sync(() => ({ ...range, ref })),
          { onItem },
        )
        return persist(following)
      }),
  }
}

/** The ssh that runs `muster ARGUMENTS` there. Only the user's own setting and `args` are read by the far shell. */
const commandFor = (route: Route, args: string): Effect.Effect<SshCommand, never, Host | Path.Path> =>
  Effect.gen(function* () {
    const resolve = yield* makeResolvePath
    const words = parse(route.ssh, (yield* Host).env).map((word) =>
      typeof word === "string"
        ? word.replace(/^~(?=\/)/, resolve)
        : "pattern" in word
          ? word.pattern
          : "op" in word
            ? word.op
            : "#",
    )
    return { ssh: words, destination: route.destination, command: `${route.muster} ${args}` }
  })

export const linkTo = (route: Route): Effect.Effect<Link, never, Host | Path.Path | Ssh | Scope.Scope> =>
  Effect.flatMap(commandFor(route, "rpc"), (command) => makeLink(route, command))

export const makeFar = (route: Route): Effect.Effect<Far, never, Reaching | Scope.Scope> =>
  Effect.gen(function* () {
    const { name, destination } = route
    const [context, ssh, link] = [yield* dependencies<Reaching>(), yield* Ssh, yield* linkTo(route)]
    const caller = makeCaller(name, link)
    const workers = yield* makeFarWorkers({
      machine: name,
      link,
      caller,
      // Base64 in its form for URLs has no character that a shell acts on.
      foreground: (word) =>
        commandFor(route, `rpc --run=${word}`).pipe(Effect.flatMap(ssh.foreground), Effect.provide(context)),
    })
    return {
      name,
      workers,
      merging: farMerging(name, caller),
      conversations: farConversations(name, caller),
      lastSeen: Effect.provide(lastSeen(name), context),
      check: Effect.match(withDeadline(CONNECT_PATIENCE)(link.connect), {
        onSuccess: ({ version }) => ({ name, destination, reachable: true, version, problem: null }),
        onFailure: ({ message }) => ({ name, destination, reachable: false, version: null, problem: message }),
      }),
    }
  })
