import { Path } from "@effect/platform"
import { Context, Effect, Layer } from "effect"

export type Environment = Readonly<Record<string, string>>

/** The calling process: all that muster reads of its surroundings. */
export class Host extends Context.Tag("muster/Host")<
  Host,
  {
    readonly env: Environment
    readonly cwd: string
    /** The user's home directory. */
    readonly home: string
    readonly pid: number
  }
>() {
  static readonly layerMemory = (host: Partial<Context.Tag.Service<Host>> = {}): Layer.Layer<Host> =>
    Layer.succeed(Host, { env: {}, cwd: "/home/dev", home: "/home/dev", pid: 1, ...host })
}

/** Makes a path that a user typed absolute: `~` is the home directory, and relative paths start at `from`. */
export type ResolvePath = (path: string, from?: string) => string

/** Makes paths absolute as the host's user means them, `~` included. */
export const makeResolvePath: Effect.Effect<ResolvePath, never, Host | Path.Path> = Effect.gen(function* () {
  const host = yield* Host
  const { resolve } = yield* Path.Path
  return (path, from = host.cwd) =>
    resolve(
      from,
      path.replace(/^~(?=\/|$)/, () => host.home),
    )
})
