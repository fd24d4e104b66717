import type { FileSystem } from "@effect/platform"
import { ProcessLauncher, Settings, writePrivate } from "@muster/core"
import { Effect } from "effect"
import { remark } from "../output/run.ts"

/** Opens the link by way of a private file: an argument that held the token would show in every user's `ps`. */
export const openInBrowser = (
  link: string,
): Effect.Effect<void, never, FileSystem.FileSystem | ProcessLauncher | Settings> =>
  Effect.gen(function* () {
    const path = `${(yield* Settings).home}/dashboard.html`
    const redirect = `<!doctype html><title>muster</title><meta http-equiv="refresh" content="0;url=${link}">\n`
    yield* writePrivate(path, redirect)
    yield* (yield* ProcessLauncher).detach({ argv: [process.platform === "darwin" ? "open" : "xdg-open", path] }, {})
  }).pipe(Effect.catchAll(() => remark("No browser could be started. Open the link yourself.")))
