import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { Host } from "@muster/core"
import { GITHUB, readRemotes } from "@muster/core/forge/remotes"
import { Effect, Layer } from "effect"
import { execFileSync } from "node:child_process"
import { mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { afterAll, expect, test } from "vitest"
import { layerFileReader } from "../NodeFileReader.ts"
import { layerProcessLauncher } from "../processes/launcher.ts"

const home = mkdtempSync("/tmp/muster-remotes-")
afterAll(() => rmSync(home, { recursive: true }))
const env = { HOME: home, PATH: `${home}:${process.env.PATH}` }
const git = (...args: Array<string>) => execFileSync("git", args, { cwd: home, env })
git("init", "-q")
// ssh finds its settings by the account, whatever HOME is.
writeFileSync(`${home}/ssh`, `#!/bin/sh\nexec /usr/bin/ssh -F ${home}/config "$@"\n`, { mode: 0o755 })
writeFileSync(`${home}/config`, "Host work\n  HostName github.com\n")

const SITES = [GITHUB, { kind: "gitea", url: "https://example.com:3000/git" }] as const

const read = (url: string) => {
  git("config", "remote.origin.url", url)
  return readRemotes(home, "main", SITES).pipe(
    Effect.match({ onSuccess: ({ own }) => `${own.site.kind} ${own.repository}`, onFailure: ({ message }) => message }),
    Effect.provide([NodeFileSystem.layer, NodePath.layer, layerFileReader]),
    Effect.provide(Layer.provideMerge(layerProcessLauncher, Host.layerMemory({ env, home, cwd: home }))),
    Effect.runPromise,
  )
}

test.each([
  ["https://github.com/dev/shop.js.git", "github dev/shop.js"],
  ["https://me:secret@GitHub.com/dev/shop/", "github dev/shop"],
  ["git@github.com:dev/shop.git", "github dev/shop"],
  ["ssh://git@ssh.github.com:443/dev/shop", "github dev/shop"],
  ["work:dev/shop.git", "github dev/shop"],
  ["https://example.com:3000/git/dev/shop.git", "gitea dev/shop"],
  ["ssh://git@example.com:2222/dev/shop.git", "gitea dev/shop"],
])("%s is %s", async (url, expected) => expect(await read(url)).toBe(expected))

test.each([
  "https://me:secret@github.com.example.org/dev/shop",
  "https://github.com:secret@example.org/dev/shop",
  "https://example.com/git/dev/shop.git",
  "https://example.com:3000/dev/shop.git",
  "git@example.org:github.com/shop",
  "https://github.com/shop",
])("%s is on no known forge", async (url) => {
  expect(await read(url)).toMatch(/set forges.NAME.kind/)
  expect(await read(url)).not.toContain("secret")
})

test("a folder is on no forge", async () => expect(await read("../dev/shop.git")).toMatch(/is on no forge\.$/))
