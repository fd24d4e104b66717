import { layerLiveTerminals, Settings } from "@muster/core"
import { layerBacklog } from "@muster/node/tasks/backlog"
import { layerSessionIndex } from "@muster/node/sessionIndex"
import { layerTmuxStream } from "@muster/node/terminals/tmuxStream"
import { Effect, Layer, Schema } from "effect"
import { fileURLToPath } from "node:url"
import { loadToken } from "../http/token.ts"
import { commandOn, type OutputOptions, show } from "../output/run.ts"
import { openInBrowser } from "../serve/browser.ts"
import { serveDashboard } from "../serve/dashboard.ts"

interface ServeOptions extends OutputOptions {
  readonly port: number
  readonly open: boolean
  readonly publicUrl?: string
}

const Listening = Schema.Struct({ url: Schema.String, token: Schema.String })

/** The page is built into a folder beside the command line's. */
const PAGE = fileURLToPath(new URL("../web", import.meta.url))

const layerOwn = Layer.merge(layerSessionIndex, Layer.provide(layerLiveTerminals, layerTmuxStream))

export const serve = commandOn(Layer.provideMerge(layerOwn, layerBacklog()))(function* (options: ServeOptions) {
  const token = yield* loadToken((yield* Settings).home)
  const { port, publicUrl } = options
  const pairing = publicUrl ? `To use it at ${publicUrl}, pair a device under Devices there.\n` : ""
  const url = `${yield* serveDashboard({ port, token, publicUrl, page: PAGE })}/#token=${token}`
  yield* show(
    options,
    Listening,
    { url, token },
    () => `The dashboard is at ${url}\n${pairing}Ctrl-C stops it. Workers go on.`,
  )
  if (options.open) yield* openInBrowser(url)
  yield* Effect.never
})
