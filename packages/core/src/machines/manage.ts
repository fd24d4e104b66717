import { InvalidInputError, type Machine, type MachineError, SettingsError } from "@muster/contracts"
import { Effect } from "effect"
import { updateConfig } from "../settings/config.ts"
import { removePrivate } from "../system/privateFiles.ts"
import { linkTo, type Reaching } from "./far.ts"
import { lastSeenPath } from "./lastSeen.ts"
import type { NewMachine } from "./Machines.ts"
import { currentRoutes, MAX_MACHINES, noMachine, type Route } from "./routes.ts"

/** Adding and removing machines, which are the settings `machines.NAME`. */

const objectionTo = ({ name, destination, ssh, muster }: Route, others: ReadonlyArray<Route>): string | undefined => {
  if (!/^[a-z0-9][\w-]{0,31}$/i.test(name))
    return "A machine's name is 1 to 32 letters, digits, dashes and underscores, and starts with a letter or digit."
  if (!/^[^-\s\p{C}][^\s\p{C}]*$/u.test(destination))
    return "The destination is one word, as ssh takes it: a host, user@host or ssh://user@host:port. Give ssh's options in --ssh."
  if (ssh.trim() === "" || muster.trim() === "") return "--ssh and --muster each need a command."
  const namesake = others.find((other) => other.name.toLowerCase() === name.toLowerCase())
  if (namesake && (namesake.name !== name || namesake.destination !== destination))
    return `The machine ${namesake.name} is ${namesake.destination} already. Choose another name, or remove it first.`
  const twin = others.find(
    (it) => it !== namesake && it.destination === destination && it.ssh === ssh && it.muster === muster,
  )
  if (twin) return `${destination} is the machine ${twin.name} already.`
  return !namesake && others.length >= MAX_MACHINES ? `There can be ${MAX_MACHINES} machines at most.` : undefined
}

const without = (name: string, saved: ReadonlyMap<string, unknown>): Array<readonly [string, unknown]> =>
  [...saved].filter(([key]) => !key.startsWith(`machines.${name}.`))

/** Adding a machine again, with its destination, changes its two commands. */
export const add = (
  machine: NewMachine,
): Effect.Effect<Machine, InvalidInputError | MachineError | SettingsError, Reaching> =>
  Effect.gen(function* () {
    const { name, destination, ssh, muster } = machine
    const route = { name, destination, ssh: ssh ?? "ssh", muster: muster ?? "muster" }
    const message = objectionTo(route, yield* currentRoutes)
    if (message !== undefined) return yield* new InvalidInputError({ message })
    const { version } = yield* (yield* linkTo(route)).connect
    const entries = Object.entries({ destination, ssh, muster }).flatMap(([key, value]) =>
      value === undefined ? [] : [[`machines.${name}.${key}`, value] as const],
    )
    yield* updateConfig((saved) => Effect.succeed(new Map([...without(name, saved), ...entries])))
    return { name, destination, reachable: true, version, problem: null }
  }).pipe(Effect.scoped)

export const remove = (name: string): Effect.Effect<void, InvalidInputError | SettingsError, Reaching> =>
  Effect.gen(function* () {
    const names = Effect.map(currentRoutes, (routes) => routes.map((route) => route.name))
    if (!(yield* names).includes(name)) return yield* noMachine(name, yield* names)
    yield* updateConfig((saved) =>
      without(name, saved).length < saved.size
        ? Effect.succeed(new Map(without(name, saved)))
        : new SettingsError({
            message: `${name} is not in the settings' file: a variable or the host program adds it.`,
          }),
    )
    yield* Effect.ignoreLogged(Effect.flatMap(lastSeenPath(name), removePrivate))
  })
