import { Command, type ErrorOptions, type ParseOptionsResult } from "commander"
import { safe } from "../output/safe.ts"
import { fullName, reworded } from "./mistakes.ts"

/** No flag has white space in its name, so `- first point` or `-v is missing` can only be text. */
const isFlag = (word: string): boolean => /^-[^\s=]+(=|$)/.test(word)

/** A command whose arguments may be sentences that start with a dash. A mistyped flag is still an error. */
export class TextCommand extends Command {
  override createCommand(name?: string): Command {
    return new TextCommand(name)
  }

  override error(message: string, options?: ErrorOptions): never {
    const help = `\`${fullName(this)} --help\``
    this.showHelpAfterError(
      this.commands.length > 0
        ? `${help} lists the commands.`
        : `Usage: ${fullName(this)} ${this.usage()}\n${help} has the options and an example.`,
    )
    return super.error(`Error: ${safe(reworded(this, message, options?.code))}`, options)
  }

  override parseOptions(argv: Array<string>): ParseOptionsResult {
    const { operands, unknown } = super.parseOptions(argv)
    const dashes = unknown.includes("--") ? unknown.indexOf("--") : unknown.length
    const isText = this.commands.length === 0 && !unknown.slice(0, dashes).some(isFlag)
    return isText ? { operands: [...operands, ...unknown.toSpliced(dashes, 1)], unknown: [] } : { operands, unknown }
  }
}
