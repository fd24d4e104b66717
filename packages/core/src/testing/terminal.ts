import { FileSystem } from "@effect/platform"
import { TerminalError } from "@muster/contracts"
import { Effect, Layer, Queue } from "effect"
import { type Pane, TerminalBackend, type TerminalRef } from "../system/TerminalBackend.ts"
import { MemoryMachine, type MemoryProcess, type MemoryTerminal, type TerminalInput } from "./MemoryMachine.ts"
import { appendingTo } from "./processes.ts"

const SERVER = "/tmp/tmux-memory/default"

interface OpenPane {
  readonly id: string
  readonly process: MemoryProcess
  readonly terminal: MemoryTerminal
}

const describe = ({ id, process, terminal }: OpenPane): Pane => ({
  id,
  server: SERVER,
  pid: process.identity.pid,
  title: terminal.title,
})

const make = Effect.gen(function* () {
  const machine = yield* MemoryMachine
  const fs = yield* FileSystem.FileSystem
  const opened: Array<OpenPane & { readonly boot: number }> = []

  const panesOn = (server: string | null): Effect.Effect<ReadonlyArray<OpenPane>> =>
    Effect.map(machine.processes, (living) =>
      (server ?? SERVER) === SERVER ? opened.filter(({ process }) => living.includes(process)) : [],
    )
  const find = ({ id, server }: TerminalRef): Effect.Effect<OpenPane | undefined> =>
    Effect.map(panesOn(server), (panes) => panes.find((pane) => pane.id === id))
  const get = (ref: TerminalRef): Effect.Effect<OpenPane, TerminalError> =>
    Effect.flatMap(find(ref), (pane) =>
      pane === undefined ? new TerminalError({ message: `The pane ${ref.id} is gone.` }) : Effect.succeed(pane),
    )
  const type = (ref: TerminalRef, input: ReadonlyArray<TerminalInput>): Effect.Effect<void, TerminalError> =>
    Effect.flatMap(get(ref), ({ terminal }) => Queue.offerAll(terminal.input, input))

  return TerminalBackend.of({
    isAvailable: Effect.succeed(true),
    owns: (id) => id.startsWith("tmux:"),
    open: Effect.fnUntraced(
      function* ({ program, stderr }) {
        const boot = yield* machine.boot
        const terminal: MemoryTerminal = { input: yield* Queue.unbounded<TerminalInput>(), title: "", screen: "" }
        const number = opened.filter((pane) => pane.boot === boot).length
        const env = { ...program.env, TERM: "tmux-256color", TMUX: `${SERVER},1,0`, TMUX_PANE: `%${number}` }
        const stdout = (text: string): Effect.Effect<void> => Effect.sync(() => void (terminal.screen += text))
        const process = yield* machine.start({ ...program, env }, { terminal, stdout, stderr: appendingTo(fs, stderr) })
        const pane = { id: `tmux:%${number}`, boot, process, terminal }
        opened.push(pane)
        return describe(pane)
      },
      Effect.mapError(({ message }) => new TerminalError({ message })),
      (yield* Effect.makeSemaphore(1)).withPermits(1),
    ),
    list: (server) => Effect.map(panesOn(server), (panes) => panes.map(describe)),
    paste: (pane, text, keys = []) =>
      type(pane, [...(text === "" ? [] : [{ paste: text }]), ...keys.map((key) => ({ key }))]),
    press: (pane, keys) =>
      type(
        pane,
        keys.map((key) => ({ key })),
      ),
    capture: Effect.forEach((ref: TerminalRef) => Effect.map(find(ref), (pane) => pane?.terminal.screen ?? "")),
    attach: (pane) => Effect.asVoid(get(pane)),
    close: (ref) =>
      Effect.flatMap(find(ref), (pane) => (pane === undefined ? Effect.void : machine.signal(pane.process, "SIGKILL"))),
  })
})

/** Panes on the in-memory machine, with tmux's ids. A pane lasts as long as its first process. */
export const layerTerminalMemory: Layer.Layer<TerminalBackend, never, MemoryMachine | FileSystem.FileSystem> =
  Layer.effect(TerminalBackend, make)
