import { Context, Deferred, Effect, Exit, FiberSet, Layer, Mailbox } from "effect"
import type { Conversations } from "../history/Conversations.ts"
import { runForeground, serveRpc } from "../machines/serve.ts"
import { Ssh } from "../machines/Ssh.ts"
import { Merging } from "../merging/Merging.ts"
import type { WorkersDependencies } from "../workers/needs.ts"
import type { Workers } from "../workers/Workers.ts"
import type { ScriptedAgents } from "./agents/ScriptedAgents.ts"
import type { MemoryGit } from "./git/MemoryGit.ts"
import type { MemoryMachine } from "./MemoryMachine.ts"

export type FarServices =
  Conversations | MemoryGit | MemoryMachine | Merging | ScriptedAgents | Workers | WorkersDependencies

/** Sees each text on its way, and gives what arrives in its place. Null cuts the link. */
export type Meddler = (text: string, direction: "there" | "back") => string | null

/** The way to the other machines of `layerMusterMemory`. */
export class MemoryNetwork extends Context.Tag("muster/MemoryNetwork")<
  MemoryNetwork,
  {
    /** Runs an effect as a program on that machine would. */
    readonly on: <A, E>(machine: string, effect: Effect.Effect<A, E, FarServices>) => Effect.Effect<A, E>
    /** `down` cuts its links and refuses new ones. `silent` holds back all that is sent, until it is up. */
    readonly set: (machine: string, state: "up" | "down" | "silent") => Effect.Effect<void>
    readonly meddle: (machine: string, meddler: Meddler) => Effect.Effect<void>
  }
>() {}

const SSH_FAILED = 255

/** An `Ssh` whose destinations are these machines, each of which runs the real `muster rpc`. */
export const layerNetworkMemory = (
  machines: Readonly<Record<string, Layer.Layer<FarServices>>>,
): Layer.Layer<Ssh | MemoryNetwork> =>
  Layer.scopedContext(
    Effect.gen(function* () {
      const built = yield* Effect.forEach(Object.entries(machines), ([name, layer]) =>
        Effect.map(Layer.build(layer), (context) => [name, context] as const),
      )
      const contexts = new Map(built)
      const servers = yield* FiberSet.make()
      const states = new Map<string, "up" | "down" | "silent">()
      const meddlers = new Map<string, Meddler>()
      const links = new Map<() => void, string>()
      const held: Array<() => void> = []

      const on: MemoryNetwork["Type"]["on"] = (machine, effect) => {
        const context = contexts.get(machine)
        return context ? Effect.provide(effect, context) : Effect.dieMessage(`There is no machine ${machine}.`)
      }

      const open: Ssh["Type"]["open"] = ({ destination }, onOutput) =>
        Effect.gen(function* () {
          if (!contexts.has(destination) || states.get(destination) === "down") {
            const stderr = `ssh: connect to host ${destination} port 22: No route to host\n`
            return { write: () => {}, ended: Effect.succeed({ exitCode: SSH_FAILED, stderr }) }
          }
          const [input, ended] = [yield* Mailbox.make<string>(), yield* Deferred.make<void>()]
          const cut = (): void => {
            links.delete(cut)
            input.unsafeDone(Exit.void)
            Deferred.unsafeDone(ended, Exit.void)
          }
          const carry = (text: string, direction: "there" | "back", deliver: (text: string) => unknown): void => {
            if (!links.has(cut)) return
            if (states.get(destination) === "silent") return void held.push(() => carry(text, direction, deliver))
            const meddler = meddlers.get(destination)
            const arriving = meddler ? meddler(text, direction) : text
            if (arriving === null) cut()
            else deliver(arriving)
          }
          links.set(cut, destination)
          yield* Effect.addFinalizer(() => Effect.sync(cut))
          const write = (text: string): Effect.Effect<void> => Effect.sync(() => carry(text, "back", onOutput))
          const serving = Effect.flatMap(Merging, (merging) =>
            serveRpc({ version: "0.0.0", input: Mailbox.toStream(input), write, merging: Effect.succeed(merging) }),
          )
          yield* FiberSet.run(
            servers,
            Effect.interruptible(Effect.ensuring(on(destination, serving), Effect.sync(cut))),
          )
          return {
            write: (text: string) => carry(text, "there", (arriving) => input.unsafeOffer(arriving)),
            ended: Effect.as(ended, { exitCode: SSH_FAILED, stderr: "" }),
          }
        })

      const foreground: Ssh["Type"]["foreground"] = ({ destination, command }) =>
        Effect.orElseSucceed(on(destination, runForeground(command.replace(/.*--run=/, ""))), () => 1)

      return Context.add(Context.make(Ssh, { open, foreground }), MemoryNetwork, {
        on,
        meddle: (machine, meddler) => Effect.sync(() => void meddlers.set(machine, meddler)),
        set: (machine, state) =>
          Effect.sync(() => {
            states.set(machine, state)
            for (const [cut, destination] of links) if (destination === machine && state === "down") cut()
            for (const carry of held.splice(0)) carry()
          }),
      })
    }),
  )
