import { homedir } from "node:os"
import { Host } from "@muster/core"
import { Either, Layer, Predicate, Record } from "effect"

/** A shell can sit in a worktree that has been removed since. It still knows the name. */
const currentDirectory = (): string =>
  Either.getOrElse(
    Either.try(() => process.cwd()),
    () => process.env.PWD ?? "/",
  )

/** This process's environment, directory and id, as they are when the layer is built. */
export const layerHost: Layer.Layer<Host> = Layer.sync(Host, () => ({
  env: Record.filter({ ...process.env }, Predicate.isString),
  cwd: currentDirectory(),
  home: homedir(),
  pid: process.pid,
}))
