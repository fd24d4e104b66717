import { Schema } from "effect"

const { Array, optional, String } = Schema

/**
 * A next step, as data: the command line shows a command, the page a button, and MCP a tool. An argument in capitals,
 * such as `MESSAGE`, is for the person to fill in.
 */
export const Advice = Schema.Struct({
  /** A command's words, such as `resume` or `task retry`. Without it: the call that failed, with other `options`. */
  action: optional(String),
  /** A name or an id, without `@machine`. */
  worker: optional(String),
  task: optional(String),
  /** Where to do it, unless that is here. */
  machine: optional(String),
  args: optional(Array(String)),
  /** By their names in the library. Null leaves one out. */
  options: optional(Schema.Record({ key: String, value: Schema.Union(String, Schema.Boolean, Schema.Null) })),
  /** What it achieves, in words that follow "to". Advice without it is an alternative to the one before. */
  to: optional(String),
})
export type Advice = typeof Advice.Type

/** The field of whatever can carry advice. */
export const advice = optional(Array(Advice))

/** The fields of every error. `message` gives the cause. */
export const failure = { message: String, advice }

/** Words, and the next steps. Every error is one. */
export interface Notice {
  readonly message: string
  readonly advice?: ReadonlyArray<Advice>
}

/** Advice about a worker, on whichever machine it is. */
export const advise = (
  action: string,
  { name, machine }: { readonly name: string; readonly machine?: string | null },
  more?: Pick<Advice, "args" | "options" | "to">,
): Advice => ({ action, worker: name, ...(machine && { machine }), ...more })

/** What names the advice's worker on this machine. */
export const workerOf = ({ worker, machine }: Advice): string | undefined =>
  worker !== undefined && machine ? `${worker}@${machine}` : worker

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)

const flagsOf = ({ options = {} }: Advice): ReadonlyArray<string> =>
  Object.entries(options).flatMap(([name, value]) => {
    const flag = `--${value === false ? "no-" : ""}${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`
    return typeof value === "string" ? [flag, value] : [flag]
  })

/** The advice as a shell's command line. */
export const commandOf = (one: Advice): string =>
  ["muster", ...(one.action?.split(" ") ?? []), workerOf(one) ?? one.task ?? [], ...(one.args ?? []), ...flagsOf(one)]
    .flat()
    .map(quoted)
    .join(" ")

/** The advice as a step for someone at a shell, such as "run `muster resume ada`". */
export const atShell = (one: Advice): string => {
  const { action, worker, machine, options = {} } = one
  if (action !== undefined) return `run \`${commandOf(one)}\`${machine && worker === undefined ? ` on ${machine}` : ""}`
  return `try again ${Object.values(options).includes(null) ? "without" : "with"} ${flagsOf(one).map(quoted).join(" ")}`
}

/** Advice in sentences. A host that has no shell says in `stepOf` how a step is taken. */
export const adviceInWords = (all: ReadonlyArray<Advice> = [], stepOf: (one: Advice) => string = atShell): string => {
  const sentences: Array<string> = []
  for (const one of all) {
    const step = stepOf(one) + (one.to === undefined ? "" : ` to ${one.to}`)
    const before = one.to === undefined ? sentences.pop() : undefined
    sentences.push(before === undefined ? step.replace(/^./, (first) => first.toUpperCase()) : `${before}, or ${step}`)
  }
  return sentences.map((sentence) => `${sentence}.`).join(" ")
}

/** An error or a remark with its advice, as the command line prints it. */
export const explain = ({ message, advice }: Notice): string =>
  [message, adviceInWords(advice)].filter(Boolean).join(message.includes("\n") ? "\n" : " ")
