import { homedir } from "node:os"
import { Host } from "@muster/core"
import { Layer, Predicate, Record } from "effect"

/** This process's environment, directory and id, as they are when the layer is built. */
export const layerHost: Layer.Layer<Host> = Layer.sync(Host, () => ({
  env: Record.filter({ ...process.env }, Predicate.isString),
  cwd: process.cwd(),
  home: homedir(),
  pid: process.pid,
}))
