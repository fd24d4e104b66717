import type { Command } from "commander"
import { declare, port } from "./declare.ts"

/** Fixed, so that a bookmark keeps working, and an open page finds the server again after a restart. */
const DEFAULT_PORT = 7411

export const declareServe = (program: Command): void => {
  declare(program, "serve", "open a live dashboard of every agent", "muster serve --port 9000 --no-open")
    .option("--port <n>", "listen on this loopback port; 0 for any free one", port, DEFAULT_PORT)
    .option("--no-open", "don't open a browser")
    .action(async (options) => (await import("../commands/serve.ts")).serve(options))
}
