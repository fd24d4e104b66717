import { createInterface } from "node:readline"
import { TerminalError, TerminalKey, type TerminalScreen } from "@muster/contracts"
import { Host, type PaneLink, type ProcessLauncher, TerminalStream } from "@muster/core"
import { bounded } from "@muster/core/system/patience"
import { Array, Effect, Layer, Schema, type Scope } from "effect"
import { scopedChild } from "../processes/children.ts"
import { clientEnvironment, makeTmux, targetOf, tmuxArgv } from "./tmuxClient.ts"

/** A command's lines of output. Undefined if it failed, or if the client has ended. */
type Answer = ReadonlyArray<string> | undefined
type Control = (commands: ReadonlyArray<string>) => Effect.Effect<ReadonlyArray<Answer>, TerminalError>

/** More arguments than this can overflow the parser of tmux's commands. */
const BYTES_PER_COMMAND = 500

/**
 * A client in control mode. With `no-output` it is sent only what it asks for: tmux stops reading from a pane whose
 * only client is behind, so a suspended server would otherwise hold the agent up.
 */
const connect = (server: string | null, session: string): Effect.Effect<Control, TerminalError, Host | Scope.Scope> =>
  Effect.gen(function* () {
    const attach = ["-C", "attach-session", "-E", "-f", "no-output,ignore-size", "-t", session]
    const program = { argv: tmuxArgv(server, [attach]), cwd: "/", env: clientEnvironment((yield* Host).env) }
    const { process: client } = yield* scopedChild(program, { stdio: ["pipe", "pipe", "ignore"], detached: true }).pipe(
      Effect.mapError(({ message }) => new TerminalError({ message })),
    )
    const { stdin, stdout } = client
    if (stdin === null || stdout === null) return yield* Effect.dieMessage("A piped child has no pipes.")

    const waiting: Array<(answer: Answer) => void> = []
    let block: { readonly guard: string; readonly lines: Array<string> } | undefined
    let hasEnded = false
    const end = (): void => {
      hasEnded = true
      for (const answer of waiting.splice(0)) answer(undefined)
    }
    stdin.on("error", end)
    createInterface({ input: stdout })
      .on("close", end)
      .on("line", (line) => {
        if (block === undefined) {
          if (line.startsWith("%begin ")) block = { guard: line.slice("%begin ".length), lines: [] }
        } else if (line === `%end ${block.guard}` || line === `%error ${block.guard}`) {
          // A guard that ends in 0 is of the attaching itself, or of a hook.
          if (block.guard.endsWith(" 1")) waiting.shift()?.(line.startsWith("%end") ? block.lines : undefined)
          block = undefined
        } else block.lines.push(line)
      })

    const ask = (command: string): Promise<Answer> =>
      new Promise((resolve) => {
        if (hasEnded) return resolve(undefined)
        waiting.push(resolve)
        stdin.write(`${command}\n`)
      })
    const silent = (seconds: number): TerminalError =>
      new TerminalError({ message: `tmux gave no answer in ${seconds} s. It may be stopped or stuck.` })
    const control: Control = (commands) =>
      Effect.promise(() => Promise.all(commands.map(ask))).pipe(bounded("10 seconds", silent))
    return control
  })

/** A capture also holds links, switches of character set, and kinds of underline. */
// eslint-disable-next-line no-control-regex -- these are what it removes
const NOT_STYLE = /\x1b\][^\x07\x1b]*(?:\x07|\x1b\\)|[\x0e\x0f]|\x1b\[[\d;]*:[\d;:]*m/g

const screenOf = (target: string, [facts, rows]: ReadonlyArray<Answer>): TerminalScreen | undefined => {
  const [id, isDead, columns, showsCursor, column, row] = facts?.[0]?.split(" ") ?? []
  if (id !== target || isDead !== "0" || rows === undefined) return undefined
  return {
    columns: Number(columns),
    text: rows.join("\n").replace(NOT_STYLE, ""),
    cursor: showsCursor === "1" ? { column: Number(column), row: Number(row) } : null,
  }
}

const linkTo = (target: string, control: Control): PaneLink => {
  const sendKeys = (calls: ReadonlyArray<string>): Effect.Effect<void, TerminalError> =>
    control([
      // In copy mode keys don't land, and synchronised panes would get them too.
      `copy-mode -q -t ${target}`,
      `set-option -p -t ${target} synchronize-panes off`,
      ...calls.map((keys) => `send-keys -t ${target} ${keys}`),
    ]).pipe(
      Effect.filterOrFail(
        (answers) => answers.at(-1) !== undefined,
        () => new TerminalError({ message: `The pane ${target} is gone, so nothing was typed.` }),
      ),
      Effect.asVoid,
    )
  const hex = (text: string): ReadonlyArray<string> => [...Buffer.from(text)].map((byte) => byte.toString(16))
  return {
    screen: control([
      `display-message -p -t ${target} '#{pane_id} #{pane_dead} #{pane_width} #{cursor_flag} #{cursor_x} #{cursor_y}'`,
      `capture-pane -p -e -N -t ${target}`,
    ]).pipe(Effect.map((answers) => screenOf(target, answers))),
    // Only numbers and known names of keys enter a command.
    type: (text) => sendKeys(Array.chunksOf(hex(text), BYTES_PER_COMMAND).map((bytes) => `-H ${bytes.join(" ")}`)),
    press: (key) =>
      Schema.is(TerminalKey)(key) ? sendKeys([key]) : new TerminalError({ message: `${key} is no key's name.` }),
  }
}

/** Links to tmux's panes. tmux stays the only emulator, so nothing that a program writes reaches a viewer raw. */
export const layerTmuxStream: Layer.Layer<TerminalStream, never, Host | ProcessLauncher> = Layer.effect(
  TerminalStream,
  Effect.gen(function* () {
    const [host, tmux] = [yield* Host, yield* makeTmux]
    return TerminalStream.of({
      open: Effect.fn("TmuxStream.open")(function* (pane) {
        if (!pane.id.startsWith("tmux:")) return undefined
        const target = yield* targetOf(pane)
        // Attaching by the pane would also switch a person who is in that session to its window.
        const session = yield* tmux(pane.server, [["display-message", "-p", "-t", target, "#{session_id}"]])
        return linkTo(target, yield* Effect.provideService(connect(pane.server, session.trim()), Host, host))
      }),
    })
  }),
)
