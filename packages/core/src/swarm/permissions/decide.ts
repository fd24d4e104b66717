import { Effect, Predicate } from "effect"
import type { ToolCall } from "../../agents/SwarmAgent.ts"
import { mayMatch } from "./commands.ts"
import { pathIsWithin, type PathNeeds, pathTouches } from "./paths.ts"
import { everyReading, type Readings } from "./readings.ts"
import { matchesWildcard, namesTool, parseRule, type Rule } from "./rules.ts"
import { asWritten, matchesCommand, readShell, type Redirection } from "./shell.ts"
import { type Arg, isKnown, one, UNKNOWN } from "./words.ts"

export interface Policy {
  readonly allow: ReadonlyArray<string>
  readonly deny: ReadonlyArray<string>
  /** Where relative paths start. */
  readonly cwd: string
}

export interface Verdict {
  readonly allowed: boolean
  readonly reason: string
}

type Check = Effect.Effect<boolean, never, PathNeeds>

/** A rule that allows has to match for certain. One that denies matches on any reading. */
interface Stance {
  readonly path: (pattern: string, path: string, cwd: string) => Check
  readonly subdomains: boolean
  /** The spellings of an address of which one has to match. */
  readonly urls: (written: string, resolved: string) => ReadonlyArray<string>
}
const ALLOWING: Stance = {
  path: pathIsWithin,
  subdomains: false,
  urls: (_, resolved) => [resolved, resolved.replace(/\/$/, "")],
}
const DENYING: Stance = { path: pathTouches, subdomains: true, urls: (written, resolved) => [written, resolved] }

/** As the agent has it, a path in an `Edit` or `Read` rule binds every tool of that kind. */
const FAMILIES: ReadonlyMap<string, ReadonlyArray<string>> = new Map([
  ["Edit", ["MultiEdit", "NotebookEdit", "Write"]],
  ["Read", ["Glob", "Grep", "LS", "NotebookRead"]],
])
const FILE_TOOLS: ReadonlySet<string> = new Set([...FAMILIES].flat(2))
/** The tools that run their `command` in a shell. */
const SHELL_TOOLS: ReadonlySet<string> = new Set(["Bash", "Monitor"])
const PATH_FIELDS: ReadonlyArray<string> = ["file_path", "notebook_path", "path"]
/** The input that a pattern without a field name is about: `Agent(Explore)`, `Skill(deploy)`. */
const SUBJECT_FIELDS: ReadonlyArray<string> = ["subagent_type", "skill", "url", "query"]

const parseRules = (texts: ReadonlyArray<string>): ReadonlyArray<Rule> => texts.flatMap((text) => parseRule(text) ?? [])
const textOf = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value))
const firstOf = ({ input }: ToolCall, fields: ReadonlyArray<string>): string | undefined =>
  fields.map((field) => input[field]).find(Predicate.isString)

/** The file or folder that a call is about. Glob's pattern can lead out of its `path`. */
const pathOf = (call: ToolCall): string => {
  const path = firstOf(call, PATH_FIELDS) ?? "."
  const glob = call.tool === "Glob" ? firstOf(call, ["pattern"]) : undefined
  const folder = glob?.split(/[*?[{]/, 1)[0]?.replace(/(?<=^|\/)(?!\.\.$)[^/]*$/, "") ?? ""
  return folder === "" ? path : /^[/~]/.test(folder) ? folder : `${path}/${folder}`
}

const matchesText = (pattern: string, text: string, stance: Stance, options?: { anyOne: boolean }): boolean => {
  const isUrl = /^https?:/i.test(text) && URL.canParse(text)
  return (isUrl ? stance.urls(text, new URL(text).href) : [text]).some((one) => matchesWildcard(pattern, one, options))
}

const matchesDomain = (domain: string, url: unknown, { subdomains }: Stance): boolean => {
  if (typeof url !== "string" || !URL.canParse(url)) return false
  const [host, wanted] = [new URL(url).hostname.replace(/\.$/, ""), domain.toLowerCase()]
  return matchesWildcard(wanted, host) || (subdomains && host.endsWith(`.${wanted}`))
}

/** `field:pattern`, any number of them between commas. All have to match. */
const matchesFields = (pattern: string, call: ToolCall, cwd: string, stance: Stance): Check =>
  Effect.every(pattern.split(/,\s*(?=\w+:)/), (pair) => {
    const field = pair.slice(0, pair.indexOf(":"))
    const wanted = pair.slice(field.length + 1).trim()
    const value = call.input[field]
    if (field === "domain" && value === undefined) return Effect.succeed(matchesDomain(wanted, call.input.url, stance))
    if (value === undefined) return Effect.succeed(false)
    if (PATH_FIELDS.includes(field)) return stance.path(wanted, textOf(value), cwd)
    return Effect.succeed(matchesText(wanted, textOf(value), stance, { anyOne: true }))
  })

/** By the tool's name and its input, short of reading a command line. */
const matchesCall = (rule: Rule, call: ToolCall, cwd: string, stance: Stance): Check => {
  const { pattern } = rule
  if (pattern === undefined) return Effect.succeed(namesTool(rule, call.tool))
  if (!namesTool(rule, call.tool) && !FAMILIES.get(rule.tool)?.includes(call.tool)) return Effect.succeed(false)
  const subject = FILE_TOOLS.has(call.tool) ? undefined : firstOf(call, SUBJECT_FIELDS)
  // Before the fields, since a plugin's skills and agents have a colon in their names.
  if (subject !== undefined && matchesText(pattern, subject, stance)) return Effect.succeed(true)
  if (/^\w+:(?!\/\/)/.test(pattern) || pattern.startsWith("file_path:"))
    return matchesFields(pattern, call, cwd, stance)
  return FILE_TOOLS.has(call.tool) ? stance.path(pattern, pathOf(call), cwd) : Effect.succeed(false)
}

const asCall = ({ path, writes }: Redirection): ToolCall => ({
  tool: writes ? "Write" : "Read",
  input: { file_path: path },
})

const deniesCall = (rule: Rule, call: ToolCall, cwd: string): Check => {
  // `Edit(*)` is about every path, and so about the whole family. A bare `Edit` names one tool.
  const isEveryPath = FAMILIES.has(rule.tool) && rule.text.endsWith("(*)")
  return matchesCall(isEveryPath ? { ...rule, pattern: "//**" } : rule, call, cwd, DENYING)
}

const isPlain = ({ path }: Redirection): boolean => !path.includes(UNKNOWN)
const shown = (text: string): string => text.replace(/\0+/g, "…")

/** Whether the line breaks the rule as it stands: with its unknown parts taken as text that no rule names. */
const deniesLine = (rule: Rule, call: ToolCall, line: Readings, cwd: string): Check => {
  const { pattern } = rule
  const literal = (arg: Arg): Arg => (isKnown(arg) ? arg : one(shown(arg.text)))
  if (namesTool(rule, "Bash"))
    return Effect.succeed(pattern === undefined || line.commands.map((all) => all.map(literal)).some(mayMatch(pattern)))
  const opened = rule.text === rule.tool ? [] : line.redirections.filter(isPlain).map(asCall)
  return Effect.exists([call, ...opened], (one) => deniesCall(rule, one, cwd))
}

/** What muster would have to know to tell that the line keeps the rule. */
const doubtAbout = (rule: Rule, line: Readings): string | undefined => {
  if (namesTool(rule, "Bash")) {
    const command = line.commands.filter((words) => !words.every(isKnown)).find(mayMatch(rule.pattern ?? "*"))
    return line.doubt ?? (command && `what \`${shown(command.map(({ text }) => text).join(" "))}\` is given`)
  }
  const binds = (writes: boolean): boolean =>
    rule.text !== rule.tool && (writes ? ["Edit", "Write"] : ["Read"]).some((tool) => namesTool(rule, tool))
  if (!binds(true) && !binds(false)) return undefined
  const file = line.redirections.find((to) => !isPlain(to) && binds(to.writes))
  return line.doubt ?? (file && `which file \`${shown(file.path)}\` is`)
}

const WRITE_IT_PLAINLY =
  "Write the command out plainly: name each program, argument and file, with no variable, substitution or text fed to a shell."

/** What the rules leave unallowed of a command line; nothing if they allow all of it. */
const unallowedPart = Effect.fnUntraced(function* (rules: ReadonlyArray<Rule>, command: string, cwd: string) {
  const patterns = rules.filter((rule) => namesTool(rule, "Bash")).map(({ pattern }) => pattern)
  if (patterns.includes(undefined) || (!command.includes("*") && patterns.includes(command))) return undefined
  const line = readShell(command)
  if (line.malformed || line.opaque || line.commands.length === 0) return "its syntax hides what it would run"
  const parts = line.commands.map(asWritten)
  const stray = parts.find((part) => !patterns.some((pattern) => pattern && matchesCommand(pattern, part)))
  if (stray !== undefined) return `no rule allows \`${stray}\``

  for (const to of line.redirections) {
    // A relative path starts wherever the last `cd` left the agent's shell, which may have been in an earlier call.
    const isFixed = isPlain(to) && to.path.startsWith("/")
    const usable = rules.filter(({ pattern }) => isFixed || pattern === undefined)
    if (!(yield* Effect.exists(usable, (rule) => matchesCall(rule, asCall(to), cwd, ALLOWING)))) {
      return `no rule allows it to ${to.writes ? "write" : "read"} ${shown(to.path)}`
    }
  }
  return undefined
})

/** The refusal, if a deny rule matches the call, or could and muster can't tell. */
export const checkDenyRules = (policy: Policy, call: ToolCall): Effect.Effect<Verdict | undefined, never, PathNeeds> =>
  Effect.gen(function* () {
    const isShell = SHELL_TOOLS.has(call.tool) && policy.deny.length > 0
    const line = isShell ? everyReading(textOf(call.input.command ?? ""), call.cwd) : undefined
    const rules = parseRules(policy.deny)
    for (const rule of rules) {
      if (yield* line ? deniesLine(rule, call, line, policy.cwd) : deniesCall(rule, call, policy.cwd)) {
        return { allowed: false, reason: `Tool '${call.tool}' is explicitly disallowed by ${rule.text}` }
      }
    }
    for (const rule of rules) {
      const doubt = line && doubtAbout(rule, line)
      if (doubt === undefined) continue
      const reason = `Tool '${call.tool}' may be disallowed by ${rule.text}: muster can't tell ${doubt}. ${WRITE_IT_PLAINLY}`
      return { allowed: false, reason }
    }
    return undefined
  })

/** Deny rules come first. Then the call needs an allow rule, and a compound command one for each of its parts. */
export const decide = (policy: Policy, call: ToolCall): Effect.Effect<Verdict, never, PathNeeds> =>
  Effect.gen(function* () {
    const denial = yield* checkDenyRules(policy, call)
    if (denial !== undefined) return denial
    const rules = parseRules(policy.allow)
    const refusal = `Tool '${call.tool}' is not allowed by configured patterns`
    if (call.tool === "Bash") {
      const gap = yield* unallowedPart(rules, textOf(call.input.command ?? ""), policy.cwd)
      return { allowed: gap === undefined, reason: gap === undefined ? "every part is allowed" : `${refusal}: ${gap}` }
    }
    for (const rule of rules) {
      if (yield* matchesCall(rule, call, policy.cwd, ALLOWING)) return { allowed: true, reason: `by ${rule.text}` }
    }
    return { allowed: false, reason: refusal }
  })
