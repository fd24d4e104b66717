import { FileSystem } from "@effect/platform"
import { expect, it } from "@effect/vitest"
import { Effect } from "effect"
import { layerFilesMemory } from "../../testing/index.ts"
import { withWritable } from "./sandbox.ts"

const table = (...roots: Array<string>) =>
  `\ufeff[sandbox_workspace_write]\r\nwritable_roots = ${JSON.stringify(roots)} # mine\r\n`
const setting = (...roots: Array<string>) => `sandbox_workspace_write.writable_roots=${JSON.stringify(roots)}`

const cases: Array<[string, Record<string, string>, Array<string>, Array<string>]> = [
  ["nothing", {}, [], ["-c", setting("/git")]],
  [
    "the config",
    { "/codex/config.toml": table("/a", "~/b", "c") },
    [],
    ["-c", setting("/a", "~/b", "/codex/c", "/git")],
  ],
  [
    "a profile",
    { "/codex/config.toml": table("/a"), "/codex/p.config.toml": table("/p") },
    ["--profile=p"],
    ["--profile=p", "-c", setting("/p", "/git")],
  ],
  [
    "an argument",
    { "/codex/config.toml": table("/a") },
    ["-c", setting("/x"), "--"],
    ["-c", setting("/x"), "-c", setting("/x", "/git"), "--"],
  ],
  ["the project, whose list is left alone", { "/shop/.codex/config.toml": table("/") }, [], []],
]

for (const [name, texts, args, expected] of cases)
  it.effect(`a sandbox is opened further, given roots from ${name}`, () =>
    Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      for (const folder of ["/codex", "/shop/.codex"]) yield* fs.makeDirectory(folder, { recursive: true })
      for (const [path, text] of Object.entries(texts)) yield* fs.writeFileString(path, text)
      expect(yield* withWritable(["/git"], { home: "/codex", cwd: "/shop/src", args })).toEqual(expected)
    }).pipe(Effect.provide(layerFilesMemory)),
  )
