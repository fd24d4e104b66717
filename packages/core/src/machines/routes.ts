import { InvalidInputError, type SettingsError } from "@muster/contracts"
import { Effect } from "effect"
import { didYouMean } from "../nearest.ts"
import { Settings } from "../settings/Settings.ts"

/** How to reach a machine, as the settings say it. */
export interface Route {
  readonly name: string
  readonly destination: string
  /** A command line, which is split into words here. */
  readonly ssh: string
  /** A command line for the machine's own shell. */
  readonly muster: string
}

export const MAX_MACHINES = 100

export const noMachine = (name: string, known: ReadonlyArray<string>): InvalidInputError =>
  new InvalidInputError({
    message: `No machine is called ${JSON.stringify(name.slice(0, 100))}.${didYouMean(name, known)}`,
    advice: [{ action: "machine ls", to: "list them" }],
  })

/** By name. */
export const currentRoutes: Effect.Effect<ReadonlyArray<Route>, SettingsError, Settings> = Effect.map(
  Settings.current,
  ({ machines }) =>
    Object.entries(machines)
      .flatMap(([name, { destination, ssh, muster }]) =>
        destination === null ? [] : [{ name, destination, ssh: ssh ?? "ssh", muster: muster ?? "muster" }],
      )
      .sort((a, b) => (a.name < b.name ? -1 : 1)),
)

/** The two parts of `name@machine`. An id that ends in its machine already may be given it again. */
export const splitRef = (ref: string): readonly [ref: string, machine: string] | undefined => {
  const [, name, machine] = /^(.+)@([\w-]+)$/s.exec(ref) ?? []
  if (name === undefined || machine === undefined) return undefined
  return [name.endsWith(`@${machine}`) ? name.slice(0, -machine.length - 1) : name, machine]
}
