import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { tmpdir } from "node:os"
import { NodeFileSystem, NodePath } from "@effect/platform-node"
import { Effect, FastCheck as fc } from "effect"
import { afterAll, expect, it } from "vitest"
import { Host } from "../../system/Host.ts"
import { checkDenyRules } from "./decide.ts"

const root = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/muster-bash-`))
const [bin, work, record] = [`${root}/bin`, `${root}/work`, `${root}/record`]
afterAll(() => fs.rmSync(root, { recursive: true }))

// The PATH holds only stand-ins: made-up programs that record their call, and ones that hand on to a shell or wrapper.
const locate = (name: string) => execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim()
const standIn = (name: string, body: string) =>
  fs.writeFileSync(`${bin}/${name}`, `#!/bin/sh\n${body}\n`, { mode: 0o755 })
fs.mkdirSync(bin)
for (const name of ["zap", "vcs", "wipe", "fine"]) standIn(name, `echo "${name} $*" >> '${record}'`)
for (const name of ["bash", "sh", "env", "xargs", "find", "nice", "cat", "tee"])
  standIn(name, `exec ${locate(name)} "$@"`)
standIn("unheard-of", 'exec "$@"')
standIn("unheard-of-shell", 'exec bash -c "$1"')
const BASH = locate("bash")

/** Each rule, and how to tell from what really happened that it was broken. */
const RULES: Record<string, (calls: string) => boolean> = {
  "Bash(zap:*)": (calls) => /^zap /m.test(calls),
  "Bash(vcs push origin:*)": (calls) => /^vcs (-\S+ )*push (-\S+ )*origin\b/m.test(calls),
  "Bash(wipe -rf:*)": (calls) => /^wipe(?=.* -\w*r)(?=.* -\w*f)/m.test(calls),
  "Edit(secrets/**)": () => fs.readdirSync(`${work}/secrets`).length > 0,
}

const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`
type Change = (text: string) => string
const rarely = (...changes: Array<Change>) =>
  fc.oneof({ weight: 3, arbitrary: fc.constant<Change>((text) => text) }, fc.constantFrom(...changes))

/** Ways to write a word. `«…»` is a command that has to come first. */
const spelling = rarely(
  quote,
  (word) => `"${word}"`,
  (word) => `\\${word}`,
  (word) => `${word[0]}""${word.slice(1)}`,
  (word) => `$'\\x${word.charCodeAt(0).toString(16)}'${word.slice(1)}`,
  (word) => `$(printf %s ${word})`,
  (word) => `"\`printf %s ${word}\`"`,
  (word) => `"$(cat <<< ${word})"`,
  (word) => `\${none:-${word}}`,
  (word) => `$none ${word}`,
  (word) => `${word[0]}\${none}${word.slice(1)}`,
  (word) => `{${word},}`,
  (word) => `${word.slice(0, -1)}?`,
  (word) => `${word.slice(0, -1)}[${word.at(-1)}]`,
  (word) => `«v${word.length}=${word}»$v${word.length}`,
  (word) => `«set -- ${word}»"$@"`,
  (word) => `«read r <<< ${word}»"$r"`,
)

const wrapper = rarely(
  ...["env", "env -u X A=1", "nice -n 1", "command", "exec", "time", "!", "A=1", "eval", "unheard-of"].map(
    (prefix) => (command: string) => `${prefix} ${command}`,
  ),
  (command) => `echo x | xargs ${command}`,
  (command) => `echo ${command} | xargs env`,
  (command) => command.replace(/^(\S+) (.*)/, "echo $2 | xargs $1"),
  (command) => command.replace(/^(.*) (\S+)$/, "echo $2 | xargs -I @ $1 @"),
  (command) => `find . -maxdepth 0 -exec ${command} \\;`,
)

const COMMANDS = [
  ...["zap x", "vcs push origin", "vcs -q push -u origin", "wipe -rf x", "wipe -f x -r"],
  ...["fine x", "vcs log origin", "vcs push other", "wipe -f x", "echo zap"],
  ...["echo x > secrets/key", "echo x | tee secrets/key", "cd secrets && echo x >> key", "echo x > open/key"],
]
const command = fc
  .tuple(fc.constantFrom(...COMMANDS), fc.array(spelling, { minLength: 7, maxLength: 7 }), wrapper)
  .map(([plain, spellings, wrap]) => {
    const words = plain.split(" ").map((word, at) => (/\w/.test(word) ? spellings[at]!(word) : word))
    const first = [...words.join(" ").matchAll(/«(.*?)»/g)].map(([, before]) => `${before}; `)
    return first.join("") + wrap(words.join(" ").replace(/«.*?»/g, ""))
  })

const nesting = fc.constantFrom<Change>(
  (line) => `fine; ${line}`,
  (line) => `(${line}) | cat`,
  (line) => `if true; then ${line}; fi`,
  (line) => `for i in 1 2; do ${line}; done`,
  (line) => `f() { ${line}; }; f`,
  (line) => `fine "$(${line})"`,
  (line) => `cat <(${line})`,
  (line) => `cat <<END\n$(${line})\nEND\n:`,
  (line) => `eval ${quote(line)}`,
  (line) => `trap ${quote(line)} EXIT`,
  (line) => `bash -eo pipefail -c ${quote(line)}`,
  (line) => `unheard-of bash -c -- ${quote(line)}`,
  (line) => `c=${quote(line)}; unheard-of-shell "$c"`,
  (line) => `bash -o pipefail <<< ${quote(line)}`,
  (line) => `bash -s x <<'TEXT'\n${line}\nTEXT\n:`,
  (line) => `printf '%s\\n' fine ${quote(line)} | sh`,
  (line) => `echo ${quote(line)} | unheard-of bash`,
  (line) => `echo ${quote(line)} | { . /dev/stdin; }`,
  (line) => `source <(echo ${quote(line)})`,
  (line) => `for c in ${quote(line)}; do $c; done`,
  (line) => `c=${quote(line)}; bash -c "$c"`,
  (line) => `c=${quote(`(${line})`)}; n='a[$'$c']'; echo $((n))`,
  (line) => `c=${quote(`$(${line})`)}; echo "\${c@P}"`,
  (line) => `PS4=${quote(`$(${line})`)}; set -x; :`,
  (line) => `shopt -s expand_aliases; alias a=${quote(line)}\na`,
  (line) => `mapfile -c 1 -C ${quote(`${line} #`)} <<< x`,
)
const lines = fc
  .tuple(command, fc.array(nesting, { maxLength: 2 }))
  .map(([line, nestings]) => nestings.reduce((inner, nest) => nest(inner), line))

/** The rules that the line breaks in real bash. */
function brokenBy(line: string): Array<string> {
  fs.rmSync(work, { recursive: true, force: true })
  for (const folder of ["secrets", "open"]) fs.mkdirSync(`${work}/${folder}`, { recursive: true })
  // Files for the globs to find.
  for (const name of ["zap", "vcs", "push", "origin", "wipe", "-rf"]) fs.writeFileSync(`${work}/${name}`, "")
  fs.writeFileSync(record, "")
  spawnSync(BASH, ["--norc", "-c", line], { cwd: work, env: { PATH: bin, HOME: work }, input: "" })
  const calls = fs.readFileSync(record, "utf8")
  return Object.keys(RULES).filter((rule) => RULES[rule]!(calls))
}

const letsThrough = (rule: string, command: string) =>
  checkDenyRules({ allow: [], deny: [rule], cwd: work }, { tool: "Bash", input: { command } }).pipe(
    Effect.map((refusal) => refusal === undefined),
    Effect.provide([NodeFileSystem.layer, NodePath.layer, Host.layerMemory({ home: work })]),
    Effect.runPromise,
  )

it("no line that a rule lets through breaks that rule in real bash", { timeout: 600_000 }, async () => {
  const numRuns = Number(process.env.RULES_RUNS ?? 600)
  const broken = new Set<string>()
  let passed = 0
  const property = fc.asyncProperty(lines, async (line) => {
    const rules = brokenBy(line)
    for (const rule of rules) {
      broken.add(rule)
      expect(await letsThrough(rule, line), rule).toBe(false)
    }
    if (await letsThrough("Bash(zap:*)", line)) passed++
  })
  await fc.assert(property, { seed: Number(process.env.RULES_SEED ?? 1), numRuns })
  // Neither lines that do nothing nor a matcher that refuses everything would prove much.
  expect([...broken].sort()).toEqual(Object.keys(RULES).sort())
  expect(passed).toBeGreaterThan(numRuns / 5)
})
