import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { fileURLToPath } from "node:url"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { describe, expect, it } from "@effect/vitest"
import { Host, layerSettings, type OpenRequest, type Pane, TerminalBackend } from "@muster/core"
import { eventually, probe, PROBE_ENV, scratch } from "@muster/core/testing/contracts/probes"
import { terminalBackendContract } from "@muster/core/testing/contracts/terminal"
import { Effect, Layer } from "effect"
import { layerFileReader } from "../NodeFileReader.ts"
import { layerProcessLauncher } from "../processes/launcher.ts"
import { layerProcessTracker } from "../processes/tracker.ts"
import { lookOf, titleOf } from "./itermLook.ts"
import { layerTerminal } from "./terminal.ts"

const STAND_IN = fileURLToPath(new URL("fixtures/osascript.cjs", import.meta.url))

const configure = (home: string, backend: string | null) =>
  fs.writeFileSync(`${home}/config.json`, JSON.stringify({ terminal: { backend } }))

const standIn = Layer.unwrapScoped(
  Effect.gen(function* () {
    const home = yield* scratch
    fs.writeFileSync(`${home}/osascript`, `#!/bin/sh\nexec "$NODE" "$STAND_IN" "$@"\n`, { mode: 0o755 })
    configure(home, "iterm")
    const env = { PATH: `${home}:${process.env.PATH}`, HOME: home, TMUX_TMPDIR: home, NODE: process.execPath, STAND_IN }
    for (const server of [[], ["-S", `${home}/iterm.sock`]])
      yield* Effect.addFinalizer(() => Effect.sync(() => spawnSync("tmux", [...server, "kill-server"], { env })))
    return Layer.merge(layerTerminal, layerProcessTracker).pipe(
      Layer.provide([layerProcessLauncher, layerSettings({ home })]),
      Layer.provideMerge(Host.layerMemory({ env, cwd: home, home, pid: process.pid })),
    )
  }),
).pipe(Layer.provideMerge(Layer.mergeAll(NodeFileSystem.layer, NodePath.layer, layerFileReader)))

const open = Effect.fnUntraced(function* (request: Partial<OpenRequest> = {}, text = "ready") {
  const { home } = yield* Host
  const program = { argv: probe("recorder", text, "/dev/null"), cwd: home, env: PROBE_ENV }
  const defaults = { project: "/home/dev/shop", name: "ada", program, folder: home, stderr: `${home}/stderr` }
  return yield* (yield* TerminalBackend).open({ ...defaults, ...request })
})

/** Each pane's window, and its quarter of it. */
const places = (home: string, panes: ReadonlyArray<Pane>) => {
  const format = "#{pane_pid} #{session_name} #{?pane_at_top,top,bottom} #{?pane_at_left,left,right}"
  const listing = execFileSync("tmux", ["-S", `${home}/iterm.sock`, "list-panes", "-a", "-F", format], {
    env: { PATH: process.env.PATH },
    encoding: "utf8",
  })
  return panes.map(({ pid }) => new RegExp(`^${pid} (.*)`, "m").exec(listing)?.[1])
}

describe.skipIf(spawnSync("tmux", ["-V"]).error)("iTerm2, on a stand-in of its scripting objects", () => {
  for (const { name, run } of terminalBackendContract) it.live(name, () => Effect.provide(run, standIn))

  it.live("a tab fills up to four panes, and another project or the layout new gets a window", () =>
    Effect.gen(function* () {
      const requests = [{}, {}, {}, {}, {}, { project: "/other" }, { layout: "new" as const }, {}]
      const panes = yield* Effect.forEach(requests, (request) => open(request))
      expect(places((yield* Host).home, panes)).toEqual([
        ...["0 top left", "0 top right", "0 bottom left", "0 bottom right"],
        ...["1 top left", "2 top left", "3 top left", "3 top right"],
      ])
    }).pipe(Effect.provide(standIn)),
  )

  it.live("a screen is the rows that show, without the scrollback", () =>
    Effect.gen(function* () {
      const numbers = Array.from({ length: 120 }, (_, at) => `line ${at}`)
      const pane = yield* open({}, `${numbers.join("\r\n")}\r\n${"w".repeat(200)}end`)
      const [screen] = yield* eventually((yield* TerminalBackend).capture([pane]), ([text]) => text!.includes("end"))
      expect(screen!.trimEnd().split("\n")).toEqual([...numbers.slice(-48), "w".repeat(200), "end"])
    }).pipe(Effect.provide(standIn)),
  )

  it.live("no worker joins a window that holds a person's session, and a pane is named and can be shown", () =>
    Effect.gen(function* () {
      const { home, env } = yield* Host
      const own = yield* open()
      fs.writeFileSync(
        `${home}/session-0.json`,
        fs.readFileSync(`${home}/session-0.json`, "utf8").replace("musterPid", "other"),
      )
      Object.assign(env, { ITERM_SESSION_ID: `w0t0p0:${own.id.slice("iterm:".length)}` })
      const pane = yield* open({ badge: 'shop-12: "}); quit()' })
      yield* (yield* TerminalBackend).attach(pane)
      expect(places(home, [pane])).toEqual(["1 top left"])
      const state = JSON.parse(fs.readFileSync(`${home}/session-1.json`, "utf8"))
      expect(state).toMatchObject({ name: '[ada] shop-12: "}); quit()', selected: true })
    }).pipe(Effect.provide(standIn)),
  )

  it.live("the setting picks where a pane opens, and panes of both kinds stay within reach", () =>
    Effect.gen(function* () {
      const terminal = yield* TerminalBackend
      const inIterm = yield* open({}, "first")
      configure((yield* Host).home, null)
      const inTmux = yield* open({}, "second")
      expect([inIterm.id, inTmux.id]).toEqual([expect.stringMatching(/^iterm:[\dA-F-]{36}$/), "tmux:%0"])
      yield* eventually(terminal.capture([inTmux, inIterm]), (screens) => /^second\s+,first/.test(screens.join()))
      const listed = yield* Effect.forEach([null, inIterm.server], terminal.list)
      expect(listed.map((panes) => panes.map(({ id }) => id))).toEqual([[inTmux.id], [inIterm.id]])
    }).pipe(Effect.provide(standIn)),
  )

  it.live("a refused consent says where to give it", () =>
    Effect.gen(function* () {
      fs.writeFileSync(`${(yield* Host).home}/refuse`, "")
      expect((yield* Effect.flip(open())).message).toMatch(/Not authorized.*Automation/)
    }).pipe(Effect.provide(standIn)),
  )
})

it("a badge and a title stay text, and each name has its own tab colour", () => {
  const labels = { name: "ada\x07\x1b]0;x", badge: "\\(session.tty) and then more than fits" }
  const commands = lookOf(labels).split("\x07").slice(0, -1)
  const decoded = commands.slice(0, 2).map((text) => Buffer.from(/=([\w+/]+=*)$/.exec(text)![1]!, "base64").toString())
  expect(decoded).toEqual(["ada ]0;x\n\\(session.tty) and then more t", "\\(user.musterBadge)"])
  expect(commands.slice(2).map((text) => text.slice(1).replace(/\d+$/, "N"))).toEqual(
    ["red", "green", "blue"].map((channel) => `]6;1;bg;${channel};brightness;N`),
  )
  expect(titleOf(labels)).toBe("[ada ]0;x] \\ (session.tty) and then more than fits")
  expect(lookOf({ name: "ada" }).split("\x07").slice(2)).not.toEqual(lookOf({ name: "bob" }).split("\x07").slice(2))
})
