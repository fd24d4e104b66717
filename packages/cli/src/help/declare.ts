import { type Command, InvalidArgumentError } from "commander"

/** A subcommand with its example and `--json`. Its action imports `commands/<name>.ts` only when it runs. */
export const declare = (parent: Command, usage: string, description: string, example: string): Command =>
  parent
    .command(usage)
    .description(description)
    .option("--json", "print one JSON document")
    .addHelpText("after", `\nExample:\n  $ ${example}`)

/** Commander drops the `--`, so only its place in argv tells a prompt from the agent's first argument. */
export const promptAndArgs = (command: Command): [prompt: string | undefined, args: ReadonlyArray<string>] => {
  const dashes = process.argv.indexOf("--")
  const args = dashes === -1 ? [] : process.argv.slice(dashes + 1)
  const [prompt, ...extra] = command.args.slice(0, command.args.length - args.length)
  if (extra.length > 0) command.error("Put the prompt in quotes, and the agent's arguments after `--`.")
  return [prompt, args]
}

export const seconds = (text: string): number => {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError("Give a number of seconds, such as 30.")
  return Number(text)
}

export const amount = (text: string): number => {
  const dollars = /^\$?(\d+\.?\d*|\.\d+)$/.exec(text)?.[1]
  if (!Number(dollars)) throw new InvalidArgumentError("Give a number of dollars above 0, such as 5 or 0.50.")
  return Number(dollars)
}

export const count = (text: string): number => {
  if (!/^\d+$/.test(text)) throw new InvalidArgumentError("Give a whole number, 0 or more.")
  return Number(text)
}

/** A place in this machine's log, and then in others': `12,big=40`. */
export const cursors = (text: string): { after: number; cursors?: Record<string, number> } => {
  if (!/^\d+(,[\w-]+=\d+)*$/.test(text))
    throw new InvalidArgumentError("Give a whole number, 0 or more; or with other machines' too, as in 12,big=40.")
  const far = [...text.matchAll(/,([\w-]+)=(\d+)/g)].map(([, machine, seq]) => [machine, Number(seq)])
  return { after: parseInt(text), cursors: far.length > 0 ? Object.fromEntries(far) : undefined }
}

const UNIT_MS: Readonly<Record<string, number>> = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 }

/** Epoch milliseconds, from an age (`90m`, `7d`), a local day (`2026-03-01`) or an ISO time. */
export const moment = (text: string): number => {
  const [, amount, unit = ""] = /^(\d+)([smhdw])$/.exec(text) ?? []
  if (amount !== undefined) return Date.now() - Number(amount) * (UNIT_MS[unit] ?? 0)
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : NaN
  if (Number.isNaN(time)) throw new InvalidArgumentError("Give an age (90m, 7d), a day (2026-03-01) or an ISO time.")
  // `Date` takes February 30 for a day in March.
  const day = text.slice(0, 10)
  if (!new Date(day).toJSON()?.startsWith(day)) throw new InvalidArgumentError(`There is no day ${day}.`)
  return time
}

export const port = (text: string): number => {
  if (!/^\d+$/.test(text) || Number(text) > 65535) throw new InvalidArgumentError("Give a port, from 0 to 65535.")
  return Number(text)
}
