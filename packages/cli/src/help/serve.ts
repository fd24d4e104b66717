import { type Command, InvalidArgumentError, Option } from "commander"
import { declare, port } from "./declare.ts"

/** Fixed, so that a bookmark keeps working, and an open page finds the server again after a restart. */
const DEFAULT_PORT = 7411

/** Over plain http a token would travel in the clear, and browsers withhold features that the page needs. */
const origin = (text: string): string => {
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url?.protocol === "https:" && url.href === `${url.origin}/`) return url.origin
  throw new InvalidArgumentError("Give an https address with no path, such as https://laptop.example.ts.net.")
}

export const declareServe = (program: Command): void => {
  declare(program, "serve", "open a live dashboard of every agent", "muster serve --port 9000 --no-open")
    .option("--port <n>", "listen on this loopback port; 0 for any free one", port, DEFAULT_PORT)
    .option("--public-url <url>", "also answer at this https address of your own tunnel or proxy", origin)
    .option("--no-open", "don't open a browser")
    .action(async (options) => (await import("../commands/serve.ts")).serve(options))
}

export const declareMcp = (program: Command): void => {
  declare(program, "mcp", "serve the tools with which an agent runs a team", "muster mcp")
    .option("--http", "serve streamable HTTP on loopback, in place of stdio")
    .addOption(
      new Option("--port <number>", "the port for --http; 0 takes a free one")
        .argParser(port)
        .default(8766)
        .implies({ http: true }),
    )
    .action(async (options) => (await import("../commands/mcp.ts")).mcp(options))
}
