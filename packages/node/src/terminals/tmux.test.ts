import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect, it } from "@effect/vitest"
import {
  type Environment,
  Host,
  type OpenRequest,
  type Pane,
  ProcessTracker,
  TerminalBackend,
  TerminalStream,
} from "@muster/core"
import { withDeadline } from "@muster/core/system/patience"
import { eventually, probe, PROBE_ENV, scratch, textOf } from "@muster/core/testing/contracts/probes"
import { terminalBackendContract } from "@muster/core/testing/contracts/terminal"
import { Array, Context, Effect, Layer } from "effect"
import { layerProcessLauncher } from "../processes/launcher.ts"
import { layerProcessTracker } from "../processes/tracker.ts"
import { layerTmux } from "./tmux.ts"
import { layerTmuxStream } from "./tmuxStream.ts"

/** A home with a tmux server of its own. */
class Box extends Context.Tag("Box")<Box, { home: string; tmux: (...args: Array<string>) => string }>() {}

const UNUSUAL_CONFIG = `
set -g base-index 5
set -g pane-base-index 3
set -g default-command "exit 1"
set -g default-size 20x5
set -g destroy-unattached on
set -s exit-unattached on
set -wg remain-on-exit on
set -wg synchronize-panes on
set -wg automatic-rename on
set -wg allow-rename on
set -g no-such-option on
`

const realTmux = (config = "", extra: Environment = {}) =>
  Layer.unwrapScoped(
    Effect.gen(function* () {
      const home = yield* scratch
      fs.writeFileSync(`${home}/.tmux.conf`, config)
      const env = { PATH: process.env.PATH!, HOME: home, TMUX_TMPDIR: home }
      yield* Effect.addFinalizer(() => Effect.sync(() => spawnSync("tmux", ["kill-server"], { env })))
      const tmux = (...args: Array<string>) =>
        execFileSync("tmux", ["-u", ...args], { env, encoding: "utf8" }).trimEnd()
      const host = Host.layerMemory({ env: { ...env, ...extra }, cwd: home, pid: process.pid })
      return Layer.mergeAll(layerTmux, layerTmuxStream, layerProcessTracker, Layer.succeed(Box, { home, tmux })).pipe(
        Layer.provide(layerProcessLauncher),
        Layer.provide(host),
      )
    }),
  ).pipe(Layer.provideMerge(NodeFileSystem.layer))

const open = Effect.fnUntraced(function* (request: Partial<OpenRequest> = {}, argv = probe("sleeper"), env = {}) {
  const { home } = yield* Box
  const program = { argv, cwd: home, env: { ...PROBE_ENV, ...env } }
  const defaults = { project: "/home/dev/shop", name: "ada", program, folder: home, stderr: `${home}/stderr` }
  return yield* (yield* TerminalBackend).open({ ...defaults, ...request })
})

const target = (pane: Pane) => pane.id.slice("tmux:".length)
const describePane = (pane: Pane, format: string) =>
  Effect.map(Box, ({ tmux }) => tmux("display-message", "-p", "-t", target(pane), format))

const openRecorder = Effect.gen(function* () {
  const file = `${(yield* Box).home}/typed`
  const pane = yield* open({}, probe("recorder", "ready", file))
  yield* eventually((yield* TerminalBackend).capture([pane]), ([screen]) => screen!.includes("ready"))
  return { pane, typed: eventually(textOf(file), (text) => text.endsWith("\r")) }
})

describe.skipIf(spawnSync("tmux", ["-V"]).error)("tmux", () => {
  for (const [which, config] of Object.entries({ "no config": "", "an unusual config": UNUSUAL_CONFIG }))
    describe(`with ${which}`, () => {
      for (const { name, run } of terminalBackendContract) it.live(name, () => Effect.provide(run, realTmux(config)))

      it.live("a link shows the pane and types into it, changes nothing of its session, and sees it go", () =>
        Effect.gen(function* () {
          const { pane, typed } = yield* openRecorder
          const other = yield* open({ name: "bob" })
          const { tmux } = yield* Box
          tmux("select-window", "-t", target(other), ";", "copy-mode", "-t", target(pane))
          const layout = () => tmux("list-panes", "-a", "-F", "#{pane_width} #{pane_height} #{window_active}")
          const before = layout()
          const link = (yield* (yield* TerminalStream).open(pane))!
          expect(yield* link.screen).toMatchObject({ columns: 200, cursor: { column: 5, row: 0 } })
          const text = `é 😀 ; kill-server \n'#(e)" $HOME `.repeat(100)
          yield* link.type(text)
          expect((yield* Effect.flip(link.press("Up ; kill-server"))).message).toContain("no key's name")
          for (const key of ["Up", "C-c", "BTab", "Enter"]) yield* link.press(key)
          expect([yield* typed, layout()]).toEqual([`${text}\x1b[A\x03\x1b[Z\r`, before])
          yield* (yield* TerminalBackend).close(pane)
          expect(yield* link.screen).toBeUndefined()
          expect((yield* Effect.flip(link.type("x"))).message).toContain("is gone")
        }).pipe(Effect.scoped, Effect.provide(realTmux(config))),
      )
    })

  it.live("each project gets one session, though names clash or are prefixes and all open at once", () =>
    Effect.gen(function* () {
      const projects = ["/a/shop", "/b/shop", "/a/shop-api", "/a/v1.2: café"]
      const all = Effect.forEach([...projects, ...projects], (project) => open({ project }), { concurrency: 8 })
      const sessions = yield* Effect.forEach(yield* all, (pane) => describePane(pane, "#{session_name}"))
      expect(sessions.slice(4)).toEqual(sessions.slice(0, 4))
      expect(sessions.slice(0, 2).sort()).toEqual(["muster-shop", expect.stringMatching(/^muster-shop-\w{6}$/)])
      expect(sessions.slice(2, 4)).toEqual(["muster-shop-api", "muster-v1-2-café"])
    }).pipe(Effect.provide(realTmux())),
  )

  it.live("a person's session of the same name is left alone, and a renamed one of ours is still used", () =>
    Effect.gen(function* () {
      const { tmux } = yield* Box
      tmux("new-session", "-d", "-s", "muster-shop", "sleep 300")
      tmux("rename-session", "-t", target(yield* open()), "renamed")
      expect(yield* describePane(yield* open(), "#{session_name} #{session_windows}")).toBe("renamed 2")
    }).pipe(Effect.provide(realTmux())),
  )

  it.live("a name stays text, and every window is roomy", () =>
    Effect.gen(function* () {
      for (const name of ["-t #{pane_id} #(echo ran) #S;", ";"]) {
        const pane = yield* open({ name, project: `/a/${name}` })
        expect(yield* describePane(pane, "#{window_name}|#{window_width}x#{window_height}")).toBe(`${name}|200x50`)
      }
    }).pipe(Effect.provide(realTmux(UNUSUAL_CONFIG))),
  )

  it.live("the server gets none of the caller's secrets, and the program none of the server's variables", () =>
    Effect.gen(function* () {
      const { tmux } = yield* Box
      const tracker = yield* ProcessTracker
      yield* open()
      tmux("set-environment", "-g", "FROM_SERVER", "1")
      const pane = yield* open({}, ["sleep", "300"], {
        API_KEY: "secret",
        TMUX_PANE: "%99",
        "not.a.name": "1",
        OPTIND: "x",
      })
      const { env } = yield* eventually(tracker.inspect(pane.pid), ({ env }) => env.API_KEY === "secret")
      const { SHLVL: _, ...rest } = env
      expect(Object.keys(rest).sort()).toEqual(["API_KEY", "PATH", "PWD", "TERM", "TMUX", "TMUX_PANE"])
      expect(env.TMUX_PANE).toBe(target(pane))
      const server = yield* tracker.inspect(Number(tmux("display-message", "-p", "#{pid}")))
      const known = [
        JSON.stringify(server.env),
        tmux("show-environment", "-g"),
        yield* describePane(pane, "#{pane_start_command}"),
      ]
      expect(known.join()).not.toMatch(/secret|MUSTER_WORKER_ID|CLAUDECODE/)
    }).pipe(Effect.provide(realTmux("", { API_KEY: "secret", MUSTER_WORKER_ID: "parent", CLAUDECODE: "1" }))),
  )

  it.live("on a server that muster started, a person's later session has the person's own variables", () =>
    Effect.gen(function* () {
      const { tmux, home } = yield* Box
      yield* open()
      const env = { PATH: process.env.PATH, HOME: home, TMUX_TMPDIR: home, REGION: "south", MUSTER_WORKER_ID: "x" }
      execFileSync("tmux", ["new-session", "-d", "-s", "mine", "sleep 300"], { env })
      const given = tmux("show-environment", "-t", "mine").split("\n")
      expect(given.filter((line) => line.includes("="))).toEqual(["REGION=south"])
    }).pipe(Effect.provide(realTmux("", { REGION: "north", API_KEY: "secret", MUSTER_WORKER_ID: "parent" }))),
  )

  it.live("a server that is stopped is named once the caller's time is up, and answers again when it goes on", () =>
    Effect.gen(function* () {
      const terminal = yield* TerminalBackend
      const pane = yield* open()
      const server = Number(yield* describePane(pane, "#{pid}"))
      process.kill(server, "SIGSTOP")
      const { message } = yield* terminal
        .list(pane.server)
        .pipe(
          Effect.uninterruptible,
          withDeadline(0),
          Effect.flip,
          Effect.ensuring(Effect.sync(() => process.kill(server, "SIGCONT"))),
        )
      expect(message).toContain(`${pane.server} gave no answer in 2 s`)
      expect(yield* terminal.list(pane.server)).toEqual([pane])
    }).pipe(Effect.provide(realTmux())),
  )

  it.live("input reaches a pane that is being scrolled, and not the pane synchronised with it", () =>
    Effect.gen(function* () {
      const { tmux, home } = yield* Box
      const terminal = yield* TerminalBackend
      const { pane, typed } = yield* openRecorder
      const beside = tmux(
        "split-window",
        "-dP",
        "-F",
        "#{pane_id}",
        "-t",
        target(pane),
        ...probe("recorder", "ready", `${home}/beside`),
      )
      const neighbour = { id: `tmux:${beside}`, server: null }
      yield* eventually(terminal.capture([neighbour]), ([screen]) => screen!.includes("ready"))
      tmux("copy-mode", "-t", target(pane))
      yield* terminal.paste(pane, "hello", ["Enter"])
      expect(yield* typed).toBe("\x1b[200~hello\x1b[201~\r")
      yield* terminal.press(neighbour, ["y"])
      expect(yield* eventually(textOf(`${home}/beside`), (text) => text.endsWith("y"))).toBe("y")
    }).pipe(Effect.provide(realTmux(UNUSUAL_CONFIG))),
  )

  it.live("a dead pane that tmux keeps is unlisted, and a paste into it leaves the server and its buffers alone", () =>
    Effect.gen(function* () {
      const { tmux } = yield* Box
      const terminal = yield* TerminalBackend
      const pane = yield* open()
      const dead = tmux("new-window", "-dP", "-F", "#{pane_id}", "true")
      yield* eventually(terminal.list(null), (panes) => panes.length === 1)
      yield* Effect.flip(terminal.paste({ id: `tmux:${dead}`, server: null }, "hello"))
      expect([yield* terminal.list(null), tmux("list-buffers")]).toEqual([[pane], ""])
    }).pipe(Effect.provide(realTmux(UNUSUAL_CONFIG))),
  )

  it.live("a pane is reached through its own server, from a caller with another", () =>
    Effect.gen(function* () {
      const { pane, typed } = yield* openRecorder
      yield* Effect.gen(function* () {
        const terminal = yield* TerminalBackend
        expect([yield* terminal.list(null), yield* terminal.list(`${pane.server}-gone`)]).toEqual([[], []])
        expect(yield* terminal.capture(Array.replicate(pane, 200))).toEqual(
          Array.replicate(expect.stringMatching(/^ready/), 200),
        )
        yield* terminal.press(pane, ["Enter"])
      }).pipe(Effect.provide(Layer.fresh(realTmux())))
      expect(yield* typed).toBe("\r")
    }).pipe(Effect.provide(realTmux())),
  )

  it.live("only a pane's id is a target", () =>
    Effect.gen(function* () {
      const pane = yield* open()
      const terminal = yield* TerminalBackend
      for (const id of ["tmux:", "tmux:muster", "tmux:%0 ; kill-server"])
        expect((yield* Effect.flip(terminal.close({ id, server: null }))).message).toContain("isn't the id")
      expect(yield* terminal.list(null)).toEqual([pane])
    }).pipe(Effect.provide(realTmux())),
  )

  it.live("without tmux there are no panes, and opening one says what is missing", () =>
    Effect.gen(function* () {
      const terminal = yield* TerminalBackend
      expect([yield* terminal.isAvailable, yield* terminal.list(null)]).toEqual([false, []])
      expect((yield* Effect.flip(open())).message).toContain("Can't start tmux")
      expect(fs.readdirSync((yield* Box).home).filter((name) => name.startsWith("launch"))).toEqual([])
    }).pipe(Effect.provide(realTmux("", { PATH: "/no/such" }))),
  )
})
