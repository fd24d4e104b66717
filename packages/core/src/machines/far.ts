import type { FileSystem, Path } from "@effect/platform"
import type { ProcessError } from "@muster/contracts"
import { Effect, type Scope } from "effect"
import { parse } from "shell-quote"
import type { Settings } from "../settings/Settings.ts"
import type { FileLock } from "../system/FileLock.ts"
import type { FileReader } from "../system/FileReader.ts"
import { Host, makeResolvePath } from "../system/Host.ts"
import { withDeadline } from "../system/patience.ts"
import { dependencies } from "../tracing.ts"
import { CONNECT_PATIENCE, makeFarWorkers, ownId } from "./farWorkers.ts"
import { farId, farName } from "./labels.ts"
import { lastSeen } from "./lastSeen.ts"
import { type Link, makeLink } from "./link.ts"
import type { Far } from "./Machines.ts"
import { isLinkError, resumed } from "./outages.ts"
import { remote } from "./remote.ts"
import type { Route } from "./routes.ts"
import { Ssh, type SshCommand } from "./Ssh.ts"

/** Another machine's services, over its link. None of this is loaded until a machine is added. */

export type Reaching = FileLock | FileReader | FileSystem.FileSystem | Host | Path.Path | Settings | Ssh

const farMerging = (link: Link): Far["merging"] => {
  const [{ machine }, merging] = [link, remote(link, "Merging")]
  return {
    ...merging,
    changes: (workers) =>
      merging.changes(workers.map((worker) => ({ ...worker, id: ownId(worker) }))).pipe(
        withDeadline(CONNECT_PATIENCE),
        Effect.catchIf(isLinkError, () => Effect.succeed([])),
        Effect.map((all) => {
          const labelled = [...all].map(
            ([id, { overlaps, ...changes }]) =>
              [farId(id, machine), { ...changes, overlaps: overlaps.map((name) => farName(name, machine)) }] as const,
          )
          return new Map(labelled)
        }),
      ),
  }
}

const farConversations = (link: Link): Far["conversations"] => {
  const { read, follow } = remote(link, "Conversations")
  return { read, follow: (ref, options) => resumed((last) => follow(ref, last ? { cursor: last.cursor } : options)) }
}

/** The ssh that runs `muster ARGUMENTS` there. Only the user's own setting and `args` are read by the far shell. */
const sshFor = (route: Route, args: string): Effect.Effect<SshCommand, never, Host | Path.Path> =>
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
  Effect.flatMap(sshFor(route, "rpc"), (command) => makeLink(route, command))

export const makeFar = (route: Route): Effect.Effect<Far, never, Reaching | Scope.Scope> =>
  Effect.gen(function* () {
    const { name, destination } = route
    const [context, ssh, link] = [yield* dependencies<Reaching>(), yield* Ssh, yield* linkTo(route)]
    // Base64 in its form for URLs has no character that a shell acts on.
    const foreground = (word: string): Effect.Effect<number, ProcessError> =>
      sshFor(route, `rpc --run=${word}`).pipe(Effect.flatMap(ssh.foreground), Effect.provide(context))
    return {
      name,
      workers: yield* makeFarWorkers(link, foreground),
      merging: farMerging(link),
      conversations: farConversations(link),
      lastSeen: Effect.provide(lastSeen(name), context),
      check: Effect.match(withDeadline(CONNECT_PATIENCE)(link.connect), {
        onSuccess: ({ version }) => ({ name, destination, reachable: true, version, problem: null }),
        onFailure: ({ message }) => ({ name, destination, reachable: false, version: null, problem: message }),
      }),
    }
  })
