import { FileSystem } from "@effect/platform"
import { Effect } from "effect"
import { describe, expect, it } from "vitest"
import { layerAgents } from "../../agents/Agents.ts"
import { Host } from "../../system/Host.ts"
import { layerFilesMemory } from "../../testing/index.ts"
import { loadSwarm, type SwarmFileOptions, validateSwarm } from "./load.ts"
import { initSwarm } from "./template.ts"

type Files = Record<string, string | Uint8Array>

const within = <A, E>(files: Files, work: Effect.Effect<A, E, Effect.Effect.Context<ReturnType<typeof initSwarm>>>) =>
  Effect.gen(function* () {
    const fs = yield* FileSystem.FileSystem
    yield* fs.makeDirectory("/p", { recursive: true })
    for (const [path, content] of Object.entries(files)) {
      yield* fs.makeDirectory(path.slice(0, path.lastIndexOf("/")), { recursive: true })
      yield* fs.writeFile(path, Buffer.from(content))
    }
    return yield* work
  }).pipe(
    Effect.provide([
      layerFilesMemory,
      layerAgents(),
      Host.layerMemory({ cwd: "/p", env: { MODEL: "opus", EMPTY: "" } }),
    ]),
    Effect.runPromise,
  )

const validate = (text: string | Uint8Array) => within({ "/p/claude-swarm.yml": text }, validateSwarm())
const load = async (text: string, files: Files = {}, options: SwarmFileOptions = {}) =>
  (await within({ "/p/claude-swarm.yml": text, ...files }, loadSwarm(options))).definition
const lines = (problems: ReadonlyArray<{ line: number; message: string }>) =>
  problems.map(({ line, message }) => `${line}: ${message}`)

/** The instances start on line 6. */
const swarm = (instances: string, more = "") =>
  `version: 1\nswarm:\n  name: Team\n  main: a\n  instances:\n${instances.replace(/^/gm, "    ")}\n${more}`
const solo = (keys: string) => swarm(`a:\n  description: A\n${keys.replace(/^/gm, "  ")}`)

describe("a swarm file", () => {
  it("gets its defaults, and loses the instances that main can't reach", async () => {
    const { instances } = await load(
      swarm("a: {description: A, connections: y}\ny: {description: Y}\nn: {description: N}"),
    )
    expect(instances.map(({ name }) => name)).toEqual(["a", "y"])
    expect(instances[0]).toMatchObject({ agent: "claude", directories: ["/p"], connections: ["y"], vibe: false })
  })

  it("reports every problem at once, each on its line", async () => {
    const { ok, errors, warnings } = await validate(
      swarm(
        `a:
  description: A
  connections:
    - b
    - tseter
  prompt_file: a.md
b:
  connections: [a]
  allowed_tools: Read, Edit
  modle: opus
tester:
  description: T
  model: x
  model: y`,
        "  mcps: []",
      ),
    )
    expect(ok).toBe(false)
    expect(lines(errors)).toEqual([
      '10: "a" connects to "tseter", which is not an instance. Did you mean "tester"?',
      "11: The prompt_file /p/a.md does not exist. Write it, or correct the path.",
      '12: Instance "b" has no "description". Add one.',
      "13: Connections form a cycle: a -> b -> a. Remove one: answers return to the caller anyway.",
      '14: "allowed_tools" must be a list, such as [Read, "Bash(git:*)"].',
    ])
    expect(lines(warnings)).toEqual([
      '15: Unknown key "modle" is ignored. Did you mean "model"?',
      '16: "tester" is unreachable: no connection leads to it from "a".',
      '19: Duplicate key "model". This one replaces the earlier one.',
      `20: "swarm.mcps" is ignored, as in the gem. List servers in an instance's "mcps".`,
    ])
  })

  it("fills in variables, except after $$ and in MCP servers", async () => {
    const { instances } = await load(
      solo(`model: \${MODEL}
prompt: '\${NOPE:=kept} [\${EMPTY:=x}] $\${MODEL} $MODEL \${NOPE:-d} \${a.b}'
vibe: \${NOPE:=yes}
mcps: [{name: db, type: stdio, command: db, args: [1], env: {KEY: "\${NOPE}"}}]`),
    )
    expect(instances[0]).toMatchObject({
      model: "opus",
      prompt: "kept [] ${MODEL} $MODEL ${NOPE:-d} ${a.b}",
      vibe: true,
      mcps: [{ args: ["1"], env: { KEY: "${NOPE}" } }],
    })
  })

  it("names an unset variable on its own line of a long prompt", async () => {
    const { errors } = await validate(solo("prompt: |\n  One\n  Two ${constructor}"))
    expect(lines(errors)).toEqual([
      expect.stringMatching(/^10: The variable constructor is not set.*\$\$\{constructor\}/),
    ])
  })

  it("takes anchors and merge keys, and finds the line of a merged value", async () => {
    const text = (model: string) =>
      `base: &base\n  description: D\n  model: ${model}\n  tools: [Read]\n${swarm("a: {<<: *base, tools: [Edit]}")}`
    expect((await load(text("haiku"))).instances[0]).toMatchObject({ model: "haiku", allowedTools: ["Edit"] })
    expect(lines((await validate(text("[x]"))).errors)).toEqual(['3: "model" must be text.'])
  })

  it("reads the same with a byte order mark and Windows line ends", async () => {
    const text = solo("prompt: |\n  Grüße\n  zwei\nworktree: off")
    expect(await load(`\ufeff${text.replaceAll("\n", "\r\n")}`)).toEqual(await load(text))
    expect((await load(text)).instances[0]).toMatchObject({ prompt: "Grüße\nzwei\n", worktree: false })
  })

  it.each<[string, string | Uint8Array, RegExp]>([
    ["is empty", "", /must be a map with "version" and "swarm"/],
    ["quotes its version", solo("").replace("1", '"1"'), /"version" must be the number 1/],
    ["is indented with tabs", "swarm:\n\tname: x", /^2: This is not valid YAML: Tabs/],
    ["is UTF-16", Buffer.from(solo(""), "utf16le"), /not UTF-8/],
    ["is Latin-1", Buffer.from(solo("prompt: é"), "latin1"), /not UTF-8/],
    ["is too big", `#${"x".repeat(2 ** 20)}`, /limit of 1 MB/],
    ["has an alias inside its own anchor", solo("hooks: &h {Stop: [*h]}"), /^8: \*h is inside the value/],
    ["has too many values", `a: [${"1,".repeat(500_000)}]`, /^1: The file is over the limit of 50000 YAML tokens/],
    ["has too many aliases", `a: &a 1\nb: [${"*a,".repeat(24_000)}]`, /^2: .* limit of 2000 aliases/],
    ["has too many bad escapes", `a: "${"\\q".repeat(500_000)}"`, /limit of 50000 YAML tokens/],
    ["has too many bad lines", `a: |\n  a\n${"\t\n".repeat(400_000)}`, /limit of 50000 YAML tokens/],
    ["nests lists too deeply", `a: 1\nb: ${"[".repeat(1_000_000)}`, /^2: This is nested over the limit/],
    ["nests blocks too deeply", "- ".repeat(500_000), /^1: This is nested over the limit/],
    ["has maps for keys", solo(`model: ${"{".repeat(60)}a${"}".repeat(60)}`), /^8: A list or a map stands where a key/],
    ["repeats a long text", `a: &a ${"x".repeat(900_000)}\nb: [${"*a,".repeat(1000)}]`, /can't be expanded/],
    ["opens a rule without end", solo(`tools: ["${"(".repeat(1_000_000)}"]`), /is not a tool rule/],
    ["has an unquoted glob", solo("tools: [*.md]"), /^8: No anchor/],
    ["names no such main", swarm("b: {description: B}"), /^4: Main is "a"/],
    ["connects an instance to itself", solo("connections: a"), /a -> a/],
    ["has names that can't be told apart", swarm("a: {description: A}\nA: {description: B}"), /would share files/],
    ["leaves a deny rule open", solo('disallowed_tools: ["Bash(rm:*"]'), /"Bash\(rm:\*" is not a tool rule/],
    ["leaves a tool list empty", solo("disallowed_tools:"), /must be a list/],
    ["gives an MCP server no address", solo("mcps: [{name: x, type: http}]"), /"x" needs a "url"/],
    ["gives Claude Code a key of Codex's", solo("reasoning_effort: low"), /not for Claude Code/],
    ["names an agent that muster lacks", solo("provider: gemini"), /^8: "provider" must be .*claude, codex/],
    ["gives Codex a deny list", solo("provider: codex\ndisallowed_tools: [Bash]"), /^9: Codex can't enforce/],
  ])("is refused if it %s", async (_, text, message) => {
    expect(lines((await validate(text)).errors)).toEqual([expect.stringMatching(message)])
  })

  it("names what copying from a web page did to it", async () => {
    const firstError = async (text: string) => lines((await validate(text)).errors)[0]
    expect(await firstError(`\`\`\`yaml\n${solo("")}\`\`\``)).toMatch(/^1: This is a Markdown code fence/)
    expect(await firstError(solo("").replace("name: ", "name:\u00a0"))).toMatch(/^3: This line has a no-break space/)
  })

  it("is refused if its aliases multiply", async () => {
    const levels = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${`*l${n},`.repeat(9)}]`)
    expect((await validate(["l0: &l0 [x]", ...levels].join("\n"))).errors[0]!.message).toMatch(/can't be expanded/)
  })

  it("lists no more than a thousand errors, and says so", async () => {
    const { errors } = await validate(solo(`prompt: ${Array.from({ length: 90_000 }, (_, n) => `\${V${n}}`).join("")}`))
    expect([errors.length, errors.at(-1)!.message]).toEqual([1001, expect.stringContaining("no more are listed")])
  })

  it("keeps a variable that is never closed as text", async () => {
    const prompt = "${A:=".repeat(200_000)
    expect((await load(solo(`prompt: ${prompt}$\${`))).instances[0]!.prompt === `${prompt}\${`).toBe(true)
  })

  it("takes thousands of aliases inside an anchor", async () => {
    const text = `x: &x Read\ny: &y [${"*x,".repeat(1999)}]\n${solo("tools: *y")}`
    expect((await load(text)).instances[0]!.allowedTools).toHaveLength(1999)
  })

  it("runs openai on Codex, with a warning for each key that has no counterpart", async () => {
    const text = solo("provider: openai\nallowed_tools: [Read]\ntemperature: 0.3\nreasoning_effort: high")
    expect((await load(text)).instances[0]).toMatchObject({ agent: "codex", vibe: true, reasoningEffort: "high" })
    expect(lines((await validate(text)).warnings)).toEqual([
      '9: "allowed_tools" is ignored: Codex has no counterpart.',
      '10: "temperature" is ignored: Codex has no counterpart.',
    ])
  })
})

describe("relative paths", () => {
  const file = "/p/teams/t.yml"
  const files = {
    [file]: solo("directory: [src, ~/notes]\nprompt: unused\nprompt_file: a.md"),
    "/home/dev/notes/n": "",
  }

  it("start at the file's folder", async () => {
    const { instances } = await load("", { ...files, "/p/teams/src/x": "", "/p/teams/a.md": "\ufeffHi\r\n" }, { file })
    expect(instances[0]).toMatchObject({ directories: ["/p/teams/src", "/home/dev/notes"], prompt: "Hi\n" })
  })

  it("point to --root-dir when they exist only from the launch folder", async () => {
    const fromLaunch = { ...files, "/p/src/x": "", "/p/a.md": "Hi" }
    const { errors } = await within(fromLaunch, validateSwarm({ file }))
    expect(errors.map(({ message }) => message.includes("pass --root-dir ."))).toEqual([true, true])
    expect((await load("", fromLaunch, { file, rootDir: "." })).instances[0]!.directories[0]).toBe("/p/src")
    expect((await within(files, validateSwarm({ file, paths: false }))).ok).toBe(true)
  })

  it("may name a directory that a before command makes", async () => {
    const { ok, warnings } = await validate(swarm("a: {description: A, directory: new}", "  before: [mkdir new]"))
    expect([ok, lines(warnings)]).toEqual([true, [expect.stringContaining("has to make it")]])
  })
})

it("init writes a file with no problems, and never over another", async () => {
  expect(await within({}, Effect.zipRight(initSwarm({}), validateSwarm()))).toEqual({
    ok: true,
    errors: [],
    warnings: [],
  })
  await expect(within({ "/p/claude-swarm.yml": "mine" }, initSwarm({}))).rejects.toThrow("Pass --force")
})
