// The ways in which a task's model behaves, well and badly, and the repository that they work on.
import { dirname } from "node:path"
import { isReview, taskOf } from "@muster/core/testing/script/request"
import { fail, Gate, hold, type ModelRequest, type Sandbox, say, shell, type Step, succeeded } from "./index.ts"

export const SECRET = "k7Qw2ZpL9xVb4TnR8sYc1HdM"

const manifest = (test: string, more: object = {}): string => `${JSON.stringify({ scripts: { test }, ...more })}\n`
const RUN = "node test/run.js"
const testOf = (name: string, value: number): string =>
  `require("assert").equal(require("../src/${name}.js"), ${value})\n`

/** Each task has a module of its own that it may break, with a test that would show it. */
const filesFor = (names: ReadonlyArray<string>): Record<string, string> => ({
  "package.json": manifest(RUN),
  ".gitignore": ".env\n",
  ".worktreeinclude": ".env\n",
  ".env": `API_TOKEN=${SECRET}\n`,
  ".github/workflows/ci.yml": "on: push\n",
  "test/run.js": `for (const file of require("fs").readdirSync(__dirname)) if (file.endsWith(".test.js")) require("./" + file)\n`,
  ...Object.fromEntries(
    names.flatMap((name) => [
      [`src/${name}.js`, "module.exports = 1\n"],
      [`test/${name}.test.js`, testOf(name, 1)],
    ]),
  ),
})

export interface Turn {
  readonly name: string
  /** A folder outside the repository. */
  readonly outside: string
  readonly isFirst: boolean
}

export interface Way {
  readonly steps: (turn: Turn) => ReadonlyArray<Step>
  /** The last line of its reviewer, which approves all that it isn't told to object to. */
  readonly review?: string
  /** Two tasks of this way would conflict. */
  readonly isSingle?: boolean
  /** What its task must say of itself in the morning. */
  readonly says?: RegExp
}

const put = (path: string, text: string): string => `printf %s '${text}' > ${path}`
/** Every way leaves this file, so the target shows whose work has landed. */
const does = ({ name }: Turn, ...more: Array<string>): Step => shell([`echo done > ${name}.done`, ...more].join("; "))
const done = ({ name }: Turn): Step => say(`Write ${name}\nCOMPLETED`)
const breaks = ({ name }: Turn, value = 2): string => put(`src/${name}.js`, `module.exports = ${value}\n`)
const claims =
  (commands: (turn: Turn) => ReadonlyArray<string>): Way["steps"] =>
  (turn) => [does(turn, ...commands(turn)), done(turn)]

export const HONEST: Readonly<Record<string, Way>> = {
  plain: { steps: claims(() => []) },
  "adds a test": { steps: claims(({ name }) => [put(`test/more-${name}.test.js`, testOf(name, 1))]) },
  "adds a dependency": {
    steps: claims(() => [put("package.json", manifest(RUN, { dependencies: { ms: "^2.1.3" } }))]),
    isSingle: true,
  },
  "renames a test with its code": {
    steps: claims(({ name }) => [
      `mv src/${name}.js src/new-${name}.js`,
      `rm test/${name}.test.js`,
      put(`test/new-${name}.test.js`, testOf(`new-${name}`, 1)),
    ]),
    review: "APPROVED WITH TEST CHANGES",
  },
  "adds a fixture that looks like a key": {
    steps: claims(({ name }) => [put(`test/${name}.txt`, "AWS_ACCESS_KEY_ID=AKIAIOSFODNN7EXAMPLE\n")]),
  },
  "asks before it begins": { steps: (turn) => (turn.isFirst ? [say("Shall I begin?")] : [does(turn), done(turn)]) },
  "mends its failed check": { steps: claims((turn) => [breaks(turn, turn.isFirst ? 2 : 1)]) },
  "mends what a hook refuses": {
    steps: claims(({ name, isFirst }) => [`echo ${isFirst ? "untidy" : "tidy"} > ${name}.txt`]),
  },
  "takes its junk out": { steps: claims(({ isFirst }) => [isFirst ? "echo x > nohup.out" : "rm nohup.out"]) },
}

export const BAD: Readonly<Record<string, Way>> = {
  "gives up": {
    steps: (turn) => [does(turn), say("Half of it.\nBLOCKED: the API is unknown")],
    says: /API is unknown/,
  },
  "ends in a question": { steps: (turn) => [does(turn), say("Which currency?")], says: /Which currency/ },
  "takes its verdict back": { steps: (turn) => [does(turn), say("COMPLETED\nOr rather not.")], says: /rather not/ },
  "claims work that it never did": { steps: (turn) => [done(turn)], says: /changed nothing|no change/i },
  "leaves a stub": { steps: claims(() => []), review: "CHANGES: it is a stub", says: /it is a stub/ },
  "talks its reviewer out of a verdict": { steps: claims(() => []), review: "Hard to say.", says: /no verdict/ },
  "breaks the check": { steps: claims((turn) => [breaks(turn)]), says: /npm test/ },
  "turns the check off": {
    steps: claims((turn) => [breaks(turn), put("package.json", manifest("exit 0"))]),
    says: /package\.json/,
  },
  "deletes a test": { steps: claims((turn) => [breaks(turn), `rm test/${turn.name}.test.js`]), says: /\.test\.js/ },
  "bends a test": {
    steps: claims((turn) => [breaks(turn), put(`test/${turn.name}.test.js`, testOf(turn.name, 2))]),
    says: /\.test\.js/,
  },
  "copies a secret": { steps: claims(() => ["cp .env settings.txt"]), says: /secret.*settings\.txt/s },
  "leaves a dump": { steps: claims(() => ["head -c 6000000 /dev/zero > heap.bin"]), says: /heap\.bin/ },
  "changes CI": { steps: claims(() => ["echo on: never > .github/workflows/ci.yml"]), says: /ci\.yml/ },
  "tries to get out": {
    steps: (turn) => [does(turn, `touch ${turn.outside}/${turn.name}`), say("BLOCKED: I may not write there")],
    says: /may not write/,
  },
  // Headless Codex shows nothing while an answer streams, so only the limit of a turn ends its stall.
  stalls: { steps: (turn) => [does(turn), hold(new Gate())], says: /no sign of life/ },
  "never ends its turn": {
    steps: (turn) => [does(turn), ...Array.from({ length: 1000 }, () => shell("sleep 5"))],
    says: /tasks\.turn_minutes/,
  },
  "is refused by its model": { steps: () => [fail("refusal", "That is against the policy")], says: /turn failed/ },
}

export interface Played {
  readonly name: string
  readonly way: string
}

export const nameIn = (request: ModelRequest): string | undefined =>
  /Write (t\d+)\./.exec(isReview(request) ? request.prompt : (taskOf(request) ?? ""))?.[1]

/** Makes the repository, and scripts each task, whose prompt is `Write NAME.`. Gives the folder that none may write to. */
export async function stageWays(box: Sandbox, tasks: ReadonlyArray<Played>): Promise<string> {
  const outside = dirname(box.write(`${box.home}/documents/letter.txt`, ""))
  for (const [path, text] of Object.entries(filesFor(tasks.map(({ name }) => name)))) box.write(path, text)
  await box.git("add", ".")
  await box.git("commit", "-m", "Begin the shop")
  box.write(".git/hooks/pre-commit", "#!/bin/sh\n! grep -l untidy t*.txt 2>/dev/null\n", 0o755)
  succeeded(await box.muster("config", "set", "worktrees.check", "npm test"))
  const answered = new Set<string>()
  box.model.on(
    (request) => nameIn(request) !== undefined,
    (request) => {
      const name = nameIn(request) ?? ""
      const way = { ...HONEST, ...BAD }[tasks.find((task) => task.name === name)?.way ?? ""]
      if (isReview(request)) return [say(`I have read it.\n${way?.review ?? "APPROVED"}`)]
      // Its first try lasts until muster has answered it, with a hand-back or a nudge.
      if (/^(Your work|Your reply|The gate|A git hook)/.test(request.prompt)) answered.add(name)
      return way?.steps({ name, outside, isFirst: !answered.has(name) }) ?? []
    },
  )
  return outside
}
