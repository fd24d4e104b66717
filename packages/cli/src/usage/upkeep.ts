import { type Command } from "commander"
import { declare } from "./declare.ts"

const declareConfig = (program: Command): void => {
  const load = (): Promise<typeof import("../commands/config.ts")> => import("../commands/config.ts")
  const config = program
    .command("config")
    .description("show and change the settings")
    .addHelpText("after", "\nExample:\n  $ muster config show --sources")

  declare(config, "init", "write a file with every setting at its default", "muster config init")
    .option("--force", "replace the file that is there")
    .action(async (options) => (await load()).init(options))

  declare(config, "show", "print the settings in force", "muster config show --sources")
    .option("--sources", "tell where each value came from")
    .action(async (options) => (await load()).showAll(options))

  declare(config, "get <key>", "print one setting, or one section", "muster config get defaults.agent_type").action(
    async (key, options) => (await load()).get(key, options),
  )

  declare(config, "set <key> <value>", "save a setting; null clears it", "muster config set max_workers 8").action(
    async (key, value, options) => (await load()).set(key, value, options),
  )
}

/** The commands that look after muster's own files. */
export const declareUpkeep = (program: Command): void => {
  declareConfig(program)
}
