import { FileSystem } from "@effect/platform"
import { Array, Effect } from "effect"
import type { Environment } from "../../system/Host.ts"
import { ProcessTracker } from "../../system/ProcessTracker.ts"
import { TerminalBackend } from "../../system/TerminalBackend.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"
import { eventually, probe, PROBE_ENV, scratch, textOf } from "./probes.ts"

/** Text that a shell, tmux or a script would act on if it were spliced into one. */
const AWKWARD = `-n 'a' "b" $(echo c) \`d\` \\n #{pane_id} #(e) %s é ☃ 😀;`

const open = Effect.fnUntraced(function* (
  folder: string,
  argv: ReadonlyArray<string>,
  env: Environment = {},
  cwd = folder,
) {
  const terminal = yield* TerminalBackend
  const program = { argv, cwd, env: { ...PROBE_ENV, ...env } }
  const request = {
    project: "/home/dev/shop",
    name: AWKWARD,
    badge: AWKWARD,
    program,
    folder,
    stderr: `${folder}/stderr`,
  }
  return yield* Effect.acquireRelease(terminal.open(request), (pane) => Effect.orDie(terminal.close(pane)))
})

/** A pane that shows `text`, and a way to wait until exactly the given bytes have been typed into it. */
const openRecorder = Effect.fnUntraced(function* (text: string, title = "title") {
  const folder = yield* scratch
  const pane = yield* open(folder, probe("recorder", text, `${folder}/typed`), { TITLE: title })
  yield* eventually((yield* TerminalBackend).capture([pane]), ([screen = ""]) => screen.includes(text))
  const expectTyped = (bytes: string): Effect.Effect<void, never, FileSystem.FileSystem> =>
    Effect.flatMap(
      eventually(textOf(`${folder}/typed`), (typed) => typed.length >= bytes.length),
      (typed) => expectEqual(typed, bytes),
    )
  return { pane, expectTyped }
})

const ids = (server: string | null): Effect.Effect<ReadonlyArray<string>, unknown, TerminalBackend> =>
  Effect.map(
    Effect.flatMap(TerminalBackend, (terminal) => terminal.list(server)),
    Array.map(({ id }) => id),
  )

/** What every `TerminalBackend` must do. The panes run `/bin/sh`; the clock must be live. */
export const terminalBackendContract: ReadonlyArray<
  ContractCase<TerminalBackend | ProcessTracker | FileSystem.FileSystem>
> = [
  {
    name: "the program gets its arguments, directory and environment exactly, and is the pane's first process",
    run: Effect.gen(function* () {
      const fs = yield* FileSystem.FileSystem
      const folder = yield* scratch
      const cwd = `${folder}/${AWKWARD}`
      yield* fs.makeDirectory(cwd)
      const args = [`${folder}/report`, AWKWARD, "", "\n+two\r\n\tlines \x01\x81\n\n", "x".repeat(30_000)]
      const value = `${AWKWARD}\nB=2\n`
      const pane = yield* open(folder, probe("reporter", ...args), { VALUE: value }, cwd)
      const report = yield* eventually(textOf(`${folder}/report`), (text) => text !== "")
      yield* expectEqual(report, [cwd, value, ...args, ""].join("|"))
      yield* eventually((yield* ProcessTracker).inspect(pane.pid), ({ env }) => env.VALUE === value)
      const left = (yield* fs.readDirectory(folder)).filter((name) => ![AWKWARD, "report", "stderr"].includes(name))
      yield* expectEqual(left, [])
    }).pipe(Effect.scoped),
  },
  {
    name: "a listing has the pane with its pid and the title that its program set",
    run: Effect.gen(function* () {
      const title = "⠋ Working, #{x} | shop"
      const { pane } = yield* openRecorder("ready", title)
      const panes = yield* (yield* TerminalBackend).list(pane.server)
      yield* expectEqual(
        panes.filter(({ id }) => id === pane.id),
        [{ ...pane, title }],
      )
    }).pipe(Effect.scoped),
  },
  {
    name: "a paste arrives bracketed and byte for byte, with its keys right after it",
    run: Effect.gen(function* () {
      const { pane, expectTyped } = yield* openRecorder("ready")
      const text = `${AWKWARD}\n\tsecond line\n${"long ".repeat(10_000)};`
      yield* (yield* TerminalBackend).paste(pane, text, ["Enter"])
      yield* expectTyped(`\x1b[200~${text}\x1b[201~\r`)
    }).pipe(Effect.scoped),
  },
  {
    name: "keys arrive in order, and an empty paste sends only its keys",
    run: Effect.gen(function* () {
      const terminal = yield* TerminalBackend
      const { pane, expectTyped } = yield* openRecorder("ready")
      yield* terminal.press(pane, ["Down", "1", "y", "Space", "Tab", "C-u", "BSpace", "Escape"])
      yield* terminal.paste(pane, "", ["Enter", "C-x", "F5"])
      yield* expectTyped("\x1b[B1y \t\x15\x7f\x1b\r\x18\x1b[15~")
      yield* expectEqual([terminal.owns(pane.id), terminal.owns("another:1")], [true, false])
    }).pipe(Effect.scoped),
  },
  {
    name: "panes that are opened and typed into at once each get their own text",
    run: Effect.gen(function* () {
      const terminal = yield* TerminalBackend
      const all = { concurrency: "unbounded" } as const
      const recorders = yield* Effect.forEach(Array.range(0, 4), (at) => openRecorder(`pane ${at}`), all)
      yield* Effect.forEach(recorders, ({ pane }, at) => terminal.paste(pane, `text ${at}`), all)
      yield* Effect.forEach(recorders, ({ expectTyped }, at) => expectTyped(`\x1b[200~text ${at}\x1b[201~`))
    }).pipe(Effect.scoped),
  },
  {
    name: "a closed pane is unlisted, blank and deaf, and closing it again spares the others",
    run: Effect.gen(function* () {
      const terminal = yield* TerminalBackend
      const [first, closed, last] = yield* Effect.all([
        openRecorder("first"),
        openRecorder("closed"),
        openRecorder("last"),
      ])
      yield* terminal.close(closed.pane)
      yield* terminal.close(closed.pane)
      yield* eventually((yield* ProcessTracker).identify(closed.pane.pid), (process) => process === undefined)
      yield* expectTrue(!(yield* ids(first.pane.server)).includes(closed.pane.id), "the closed pane to be unlisted")
      const screens = yield* terminal.capture([first.pane, closed.pane, last.pane])
      yield* expectEqual(
        screens.map((screen) => screen.trim()),
        ["first", "", "last"],
      )
      yield* expectEqual((yield* Effect.flip(terminal.paste(closed.pane, "lost", ["Enter"])))._tag, "TerminalError")
      yield* expectEqual((yield* Effect.flip(terminal.press(closed.pane, ["Enter"])))._tag, "TerminalError")
      for (const { pane, expectTyped } of [first, last])
        yield* Effect.zip(terminal.press(pane, ["y"]), expectTyped("y"))
    }).pipe(Effect.scoped),
  },
  {
    name: "a pane ends with its program, whose standard error outlives it",
    run: Effect.gen(function* () {
      const folder = yield* scratch
      const pane = yield* open(folder, probe("quitter", "no such flag"))
      yield* eventually(ids(pane.server), (listed) => !listed.includes(pane.id))
      yield* expectEqual(yield* textOf(`${folder}/stderr`), "no such flag")
    }).pipe(Effect.scoped),
  },
  {
    name: "a program that isn't installed is an error that names it, and leaves no file",
    run: Effect.gen(function* () {
      const folder = yield* scratch
      const { message } = yield* Effect.flip(open(folder, ["no-such-agent"]))
      yield* expectTrue(message.includes("no-such-agent"), `"${message}" to name the program`)
      yield* expectEqual(yield* (yield* FileSystem.FileSystem).readDirectory(folder), [])
    }).pipe(Effect.scoped),
  },
]
