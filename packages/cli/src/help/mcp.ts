import { type Command, Option } from "commander"
import { declare, port } from "./declare.ts"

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
