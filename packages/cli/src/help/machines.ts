import type { Command } from "commander"
import { declare } from "./declare.ts"

const commands = (): Promise<typeof import("../commands/machines.ts")> => import("../commands/machines.ts")

export const declareMachines = (program: Command): void => {
  const machine = program
    .command("machine")
    .description("run workers on other computers, over SSH")
    .addHelpText(
      "after",
      '\nExample:\n  $ muster machine add big me@big.example.com\n  $ muster spawn "Fix the cart" --machine big --dir shop',
    )

  declare(
    machine,
    "add <name> <destination>",
    "try the link to a computer that has muster, and save it",
    "muster machine add big me@big.example.com",
  )
    .option("--ssh <command>", 'run this in place of ssh, such as "ssh -p 2222"')
    .option("--muster <command>", "the command that runs muster there (default: muster)")
    .action(async (name, destination, options) => (await commands()).add(name, destination, options))
  declare(machine, "ls", "list the machines, and whether each answers", "muster machine ls").action(async (options) =>
    (await commands()).ls(options),
  )
  declare(machine, "remove <name>", "forget a machine; its workers go on", "muster machine remove big").action(
    async (name, options) => (await commands()).remove(name, options),
  )

  program
    .command("rpc", { hidden: true })
    .description("answer another machine's muster on standard input and output")
    .option("--run <request>", "attach or exec on this terminal instead")
    .action(async (options) => (await import("../commands/rpc.ts")).rpc(options))
}
