import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs"
import { tmpdir } from "node:os"
import { NodeFileSystem, NodePath } from "@effect/platform-node"
import { Effect } from "effect"
import { afterAll, describe, expect, it } from "vitest"
import type { ToolCall } from "../../agents/SwarmAgent.ts"
import { Host } from "../../system/Host.ts"
import { checkDenyRules, decide, type Policy } from "./decide.ts"
import { matchesWildcard, splitRules } from "./rules.ts"

const layers = [NodeFileSystem.layer, NodePath.layer, Host.layerMemory()] as const
const policy = (allow: string, deny: string, cwd = "/w"): Policy => ({
  allow: splitRules([allow]),
  deny: splitRules([deny]),
  cwd,
})
const verdict = (rules: Policy, call: ToolCall) => Effect.runPromise(Effect.provide(decide(rules, call), layers))
const allows = async (rules: Policy, call: ToolCall) => (await verdict(rules, call)).allowed

const bash = (command: string): ToolCall => ({ tool: "Bash", input: { command } })
const file = (tool: string, file_path: string): ToolCall => ({ tool, input: { file_path } })
const fetch = (url: string): ToolCall => ({ tool: "WebFetch", input: { url } })
const bare = (tool: string, input = {}): ToolCall => ({ tool, input })

describe("an allow list", () => {
  it.each<[string, ToolCall]>([
    ["Read", file("Read", "/etc/hosts")],
    ["mcp__db__*", bare("mcp__db__q")],
    ["mcp__db", bare("mcp__db__q")],
    ["Bash", bash("anything $(at all) > x")],
    ["Bash(*)", bash("ls")],
    ["Bash(ls)", bash("ls")],
    ["Bash(git:*)", bash("git")],
    ["Bash(git:*)", bash("git status")],
    ["Bash(git *)", bash("git commit -m 'a; rm b' 2>&1 >/dev/null")],
    ["Bash(git:*)", bash("git add . && git status | git stripspace")],
    ["Bash(git:*) Bash(cat:*)", bash("git commit -m \"$(cat <<'EOF'\nDon't $(rm x)\nEOF\n)\"")],
    ["Bash(git:*)", bash("for f in a b; do git add $f; done")],
    ["Bash(git:*) Edit(out/**)", bash("git log > /w/out/log.txt")],
    ["Bash(npm:run:*)", bash("npm run x")],
    ["Bash(npm test:*)", bash("npm test a")],
    ["Bash(npm run test:unit)", bash("npm run test:unit")],
    ["Bash(psql:*, migrate:*)", bash("migrate up")],
    ["Bash(make && make test)", bash("make && make test")],
    ["Read(/p/*)", file("Read", "/p/.env")],
    ["Read(/p/**/*)", file("Read", "/p/b")],
    ["Read(/p/**/*)", file("Read", "/p/a/b")],
    ["Read(/p/*.{md,txt})", file("Read", "/p/a.md")],
    ["Read(//p/**)", bare("Grep", { path: "/p" })],
    ["Read(./**)", bare("Glob", { pattern: "src/**/*.ts" })],
    ["Skill(tools:deploy)", bare("Skill", { skill: "tools:deploy" })],
    ["Bash(git:*)", bash("git log > /dev/stderr")],
    ["Read(~/notes/*)", file("Read", "/home/dev/notes/a")],
    ["Edit(/src/**)", file("Write", "/w/src/a/b.ts")],
    ["Edit(*.md)", file("Edit", "docs/a.md")],
    ["MultiEdit(file_path:/p/*)", file("MultiEdit", "/p/a")],
    ["WebFetch(url:https://a.test/*)", fetch("https://a.test/x/y")],
    ["WebFetch(domain:a.test)", fetch("https://A.test:8443/x")],
    ["T(a:1,b:?)", bare("T", { a: 1, b: "2" })],
    ["Agent(Explore)", bare("Agent", { subagent_type: "Explore" })],
  ])("of %s allows %j", async (rules, call) => expect(await allows(policy(rules, ""), call)).toBe(true))

  it.each<[string, ToolCall]>([
    ["", bash("rm x")],
    ["Read", file("Edit", "/w/a")],
    ["mcp__db", bare("mcp__db2__q")],
    ["Bash(git:*)", bash("gitk x")],
    ["Bash(git:*)", bash("git status; rm -rf x")],
    ["Bash(git:*)", bash("git status & rm x")],
    ["Bash(git:*)", bash("git log $(rm x)")],
    ["Bash(git:*)", bash('git log "`rm x`"')],
    ["Bash(git:*)", bash("git diff <(rm x)")],
    ["Bash(git:*)", bash("git apply <<EOF\n$(rm x)\nEOF")],
    ["Bash(git:*)", bash("rm x\ngit log")],
    ["Bash(git:*)", bash("git log # note\nrm x")],
    ["Bash(git:*)", bash("git log 'unclosed")],
    ["Bash(git:*)", bash("git log ${x:=y}")],
    ["Bash(git:*)", bash("git log > ~/.bashrc")],
    ["Bash(git:*)", bash("git log >&out")],
    ["Bash(git:*)", bash("git stripspace < /etc/passwd")],
    ["Bash(git:*)", bash("PAGER=sh git log")],
    ["Bash(git:*)", bash("PATH=.; git log")],
    ["Bash(git:*)", bash("for PATH in .; do git log; done")],
    ["Bash(git:*)", bash("'git x' y")],
    ["Bash(git:*)", bash("")],
    ["Bash(git:*) Bash(cd:*) Edit(out/**)", bash("cd / && git log > out/x")],
    ["Bash(ls)", bash("ls -l")],
    ["Bash(ls * x)", file("Write", "/w/a")],
    ["Bash(a.sh)", bash("axsh")],
    ["Bash(ls|pwd)", bash("ls; rm x")],
    ["Read(/p/*)", file("Read", "/p/a/b")],
    ["Read(/p/**/*)", file("Read", "/p/../etc/x")],
    ["Read(/p/**)", file("Read", "/private/x")],
    ["Edit(*.md)", file("Edit", "/elsewhere/a.md")],
    ["MultiEdit(file_path:/p/*)", file("MultiEdit", "/p/../x")],
    ["WebFetch(domain:a.test)", fetch("https://a.test@b.test/")],
    ["T(a:1,b:2)", bare("T", { a: 1 })],
    ["Read(./**)", bare("Glob", { pattern: "/etc/*" })],
    ["Read(./**)", bare("Glob", { pattern: "../../*", path: "src" })],
    ["Bash(git:*) Write", bash("git stripspace <> /etc/passwd")],
    ["WebFetch(url:https://a.test/docs/*)", fetch("https://a.test/docs/../admin")],
  ])("of %j refuses %j", async (rules, call) => expect(await allows(policy(rules, ""), call)).toBe(false))

  it.each([
    "case $(rm x) in a) git log;; esac",
    "git log <<< $(rm x)",
    "git log {a,$(rm x)}",
    'git log $"$(rm x)"',
    "git log @($(rm x))",
    "git log $[$(rm x)]",
    "git log ${x:-$(rm x)}",
    "[[ $(rm x) ]]",
    "git() { rm x; }",
    "a=($(rm x)) git log",
    "git log > >(rm x)",
    "git log `git log \\`rm x\\``",
    "git apply <<-EOF\n\ta\n\tEOF\nrm x",
    "git log a#b; rm x",
    "for f in $(rm x); do git log; done",
    "git log $'\\''; rm x",
    "git log |& rm x",
    "time rm x",
    "git log ) rm x",
    `git log ${"$(git log ".repeat(400)}$(rm x)${")".repeat(400)}`,
  ])("and a deny list both see the second command in line %#", async (command) => {
    expect(await allows(policy("Bash(git:*)", ""), bash(command))).toBe(false)
    expect(await allows(policy("Bash", "Bash(rm:*)"), bash(command))).toBe(false)
  })

  it("names the part of a command that it refuses", async () => {
    const { reason } = await verdict(policy("Bash(git:*)", ""), bash("git status; rm -rf x"))
    expect(reason).toBe("Tool 'Bash' is not allowed by configured patterns: no rule allows `rm -rf x`")
  })
})

describe("a deny list", () => {
  const refusal = (rules: string, call: ToolCall) =>
    Effect.runPromise(Effect.provide(checkDenyRules(policy("", rules), call), layers))

  it.each<[string, ToolCall]>([
    ["Bash", bash("ls")],
    ...[
      "rm x",
      "cd a && rm x",
      "/bin/rm x",
      "\\rm x",
      "r'm' x",
      "A=1 rm x",
      "echo $(rm x)",
      "if true; then rm x; fi",
      "sudo -u me rm x",
      "ls | xargs rm",
      "find . -exec rm {} +",
      "bash -lc 'cd a; rm x'",
      "env sh -c \"eval 'rm x'\"",
      "r\\\nm x",
      "$'rm' x",
      "bash <<'EOF'\nrm x\nEOF",
      "sh <<< 'rm x'",
      "flock lock rm x",
      "uv run rm x",
      `find ${"a ".repeat(70)}-exec rm {} +`,
      "eval eval eval eval eval rm x",
    ].map((command): [string, ToolCall] => ["Bash(rm:*)", bash(command)]),
    ["Bash(git push:*)", bash("git   push  origin")],
    ["Bash(git push:*)", bash("git -C api --no-pager push")],
    ["Bash(git push --force:*)", bash("git push origin main --force")],
    ["Bash(git push origin main:*)", bash("git push -u origin main")],
    ["Bash(rm -rf:*)", bash("rm -fr x")],
    ["Bash(rm -rf *)", bash("rm x -f -r")],
    ["Bash(rm:*|mv:*)", bash("mv a b")],
    ["Bash(rm|mv)", bash("rm x")],
    ["Bash(rm|mv)", bash("ls && mv a b")],
    ["Bash(rm:*)", bare("Monitor", { command: "rm x" })],
    ["Bash", bare("Monitor", { command: "ls" })],
    ["Edit(secrets/**)", bash("cd secrets && echo x > key")],
    ["Edit(secrets/**)", { ...bash("echo x > key"), cwd: "/w/secrets" }],
    ["Edit(secrets/**)", bash("sh -c 'echo x > secrets/key'")],
    ["Edit(~/.bashrc)", bash('echo x >> "$HOME/.bashrc"')],
    ["Edit(secrets/**)", bash("echo x > secrets/key\necho 'unclosed")],
    ["Edit(secrets/**)", bash("echo x | unheard-of tee secrets/key")],
    ["Edit(*)", file("Write", "a")],
    ["Read(.env)", bash("cat <> .env")],
    ["Read(.env)", file("Read", "/w/.ENV")],
    ["Read(//etc/**)", bare("Glob", { pattern: "/etc/*" })],
    ["Skill(tools:deploy)", bare("Skill", { skill: "tools:deploy" })],
    ["WebFetch(url:https://a.test/*)", fetch("https://A.test:443")],
    ["Write(/p/**)", file("Write", "/p/a/b")],
    ["Edit(*.log)", file("Edit", "a.log")],
    ["Edit(*.log)", file("Edit", "d/a.log")],
    ["Edit(/p/*)", file("MultiEdit", "/p/a")],
    ["Edit(/p/*)", file("Write", "/q/../p/a/b")],
    ["Edit(secrets)", bash("echo x > secrets/key")],
    ["Read(.env)", bare("Grep", { path: "/w/.env" })],
    ["WebFetch(domain:a.test)", fetch("https://a.test")],
    ["WebFetch(domain:a.test)", fetch("https://www.a.test./x")],
    ["mcp__db", bare("mcp__db__drop")],
  ])("of %s beats an allow list of everything for %j", async (rules, call) => {
    expect(await verdict(policy("*", rules), call)).toEqual({
      allowed: false,
      reason: `Tool '${call.tool}' is explicitly disallowed by ${rules}`,
    })
  })

  it.each<[string, ToolCall]>([
    ["Bash(rm:*)", bash("git commit -m 'rm x'")],
    ["Bash(rm:*)", bash("rmdir x")],
    ["Bash(rm:*)", bash("echo 'rm failed'; bash test.sh \"don't\"")],
    ["Bash(rm:*)", bash("cat > notes <<EOF\nrm x\nEOF")],
    ["Bash(rm:*)", bash(`timeout 9 cp ${"a ".repeat(300)}b`)],
    ["Bash(rm -rf:*)", bash("rm -f x")],
    ["Bash(format:*)", bash("npm run format")],
    ["Bash(timeout:*)", bare("Bash", { command: "ls", timeout: 5000 })],
    ["Bash(git push:*)", bash("git -C api stash push")],
    ["Bash(git push --force:*)", bash("git push origin main")],
    ["Edit(secrets/**)", bash("cd src && echo x > key")],
    ["Edit(*.log)", file("Read", "a.log")],
    ["Write(/p/**)", file("Edit", "/p/a")],
  ])("of %s leaves %j alone", async (rules, call) => expect(await refusal(rules, call)).toBeUndefined())

  it.each([
    ["Bash(rm:*)", "echo 'unclosed", "what a line with a syntax error does"],
    ["Bash(rm:*)", "echo 'rm x' | sudo sh", "what text the shell is given"],
    ["Bash(rm:*)", "env -S 'rm x'", "what `env` will run"],
    ["Bash(rm:*)", "$(which rm) x", "which program a computed name stands for"],
    ["Bash(rm:*)", "for c in ls rm; do $c x; done", "which program a computed name stands for"],
    ["Bash(rm -rf:*)", "for o in -rf; do rm $o x; done", "what `rm … x` is given"],
    ["Bash(git push:*)", 'git "$verb"', "what `git …` is given"],
    ["Edit(secrets/**)", 'for f in a b; do echo x > "$f"; done', "which file `./…` is"],
    ["Edit(secrets/**)", 'cd "$folder"; echo x > key', "which file `./…/key` is"],
    ...['unheard-of "$cmd" x', 'unheard-of "rm $x"', "unheard-of r? x", 'sh wrap.sh "$cmd"'].map((command) => [
      "Bash(rm:*)",
      command,
      "whether a program that it doesn't know runs a computed argument",
    ]),
    ["Bash(rm:*)", "unheard-of '$cmd'", "which program a computed name stands for"],
    ["Bash(rm:*)", "unheard-of 'echo rm x | sh'", "what text the shell is given"],
    ["Bash(rm -rf:*)", "echo -rf x | unheard-of xargs rm", "what `rm …` is given"],
    ["Bash(rm:*)", `unheard-of ${"argument ".repeat(1000)}`, "what so involved a line does"],
  ])("of %s refuses line %#, which it can't work out, and says how to write it", async (rules, command, doubt) => {
    expect((await refusal(rules, bash(command)))?.reason).toContain(
      `muster can't tell ${doubt}. Write the command out plainly`,
    )
  })

  it.each([
    ["WebFetch", "$(which rm) x"],
    ["Bash(rm:*)", 'echo x > "$file"'],
    ["Read(.env)", 'echo x > "$file"'],
    ["Bash(git push:*)", "rm $options x"],
  ])("of %s lets %s pass, whose unknown part it isn't about", async (rules, command) =>
    expect(await refusal(rules, bash(command))).toBeUndefined(),
  )

  it("allows nothing by itself", async () => {
    expect(await allows(policy("", "Bash"), file("Write", "/w/a"))).toBe(false)
  })
})

describe("paths are resolved before they are matched", () => {
  const root = realpathSync(mkdtempSync(`${tmpdir()}/muster-[rules]-`))
  afterAll(() => rmSync(root, { recursive: true }))
  for (const folder of ["open", "secret/inner"]) mkdirSync(`${root}/${folder}`, { recursive: true })
  symlinkSync("../secret/inner", `${root}/open/door`)
  symlinkSync(`${root}/secret/unborn`, `${root}/open/dangling`)
  symlinkSync("open", `${root}/alias`)

  it.each(["open/door/key", "open/dangling", "open/door/../key"])("%s leads out of its folder", async (path) => {
    expect(await allows(policy("Edit(open/**)", "", root), file("Write", path))).toBe(false)
    expect(await allows(policy("Write", "Edit(secret/**)", root), file("Write", path))).toBe(false)
  })

  it("a rule or a call may reach the folder through a link", async () => {
    expect(await allows(policy("Edit(alias/**)", "", root), file("Write", "open/new/a"))).toBe(true)
    expect(await allows(policy("Edit(open/**)", "", root), file("Write", "alias/a"))).toBe(true)
  })
})

it("lists are split between rules, never inside parentheses", () => {
  expect(splitRules(["Read, Edit Bash(npm test:*)", "Bash(a:*", "b:*)"])).toEqual([
    "Read",
    "Edit",
    "Bash(npm test:*)",
    "Bash(a:*,b:*)",
  ])
})

it("a pattern of many stars gives up on a long text that it doesn't match", () => {
  expect(matchesWildcard("*a*a*a*a*a*a*b", "a".repeat(100_000))).toBe(false)
})
