import type { LogEvent, Worker, WorkerState } from "@muster/contracts"
import { BUILT_IN } from "@muster/core/agents/builtIn"
import { parseScreen } from "@muster/core/agents/screen"
import { Gate, hold, type Step } from "@muster/node/testing/model/index"
import type { Agent } from "./agents.ts"
import { eventually } from "./eventually.ts"
import type { Result } from "./processes.ts"
import type { Sandbox } from "./sandbox.ts"

let count = 0

/** A name or prompt that no other is, or contains. */
export const unique = (label: string): string => `${label}-${String(++count).padStart(4, "0")}`

/** Scripts a new prompt, and gives it. */
export function scripted(box: Sandbox, ...steps: Array<Step>): string {
  const prompt = unique("task")
  box.model.on(prompt, steps)
  return prompt
}

/** Gives the result, or throws with all that was printed unless it exited 0. */
export function succeeded(result: Result): Result {
  if (result.code !== 0) throw new Error(`Exited ${result.code}:\n${result.stderr}${result.stdout}`)
  return result
}

export interface HeldTurn {
  readonly prompt: string
  readonly release: () => void
}

/** A worker as its two kinds of user see it: through the command line, and as a person at its pane. */
export class WorkerHandle {
  constructor(
    readonly box: Sandbox,
    readonly name: string,
  ) {}

  /** Runs `muster COMMAND --json NAME ARGS…`. */
  run(command: string, ...args: Array<string>): Promise<Result> {
    return this.box.muster(command, "--json", this.name, ...args)
  }

  /** Runs a command that must succeed, and gives the worker that it prints. */
  async act(command: string, ...args: Array<string>): Promise<Worker> {
    const { json } = succeeded(await this.run(command, ...args))
    return json.worker ?? json.workers[0]
  }

  status(): Promise<Worker> {
    return this.act("status")
  }

  until(state: WorkerState): Promise<Worker> {
    return eventually(async () => {
      const worker = await this.status()
      if (worker.state !== state) throw new Error(`Not ${state}: ${JSON.stringify(worker)}`)
      return worker
    })
  }

  /** Sends a message through stdin, and gives the text of its reply. */
  async reply(text: string): Promise<string> {
    const args = ["send", this.name, "-", "--json", "--wait", "--timeout", "90"]
    return succeeded(await this.box.with({ input: text }).muster(...args)).json.reply.text
  }

  /** Starts a turn that stands still after the steps given, until it is released. */
  async holdTurn(before: ReadonlyArray<Step> = [], after: ReadonlyArray<Step> = [], moreWords = ""): Promise<HeldTurn> {
    const gate = new Gate()
    const prompt = scripted(this.box, ...before, hold(gate), ...after)
    await this.act("send", prompt + moreWords)
    await gate.reached
    return { prompt, release: () => gate.release() }
  }

  /** Sends `/clear` or `/new`. In a git repository Codex 0.177.3 then asks where the new session is to run. */
  async startNewSession(agent: Agent): Promise<void> {
    if (agent === "claude") return void (await this.act("send", "/clear", "--command"))
    await this.run("send", "/new", "--command")
    await this.until("waiting")
    await this.act("answer", "1")
  }

  async events(): Promise<Array<LogEvent>> {
    const { events } = succeeded(await this.box.muster("events", "--json")).json
    return events.filter((event: LogEvent) => event.data.name === this.name)
  }

  /** The tmux target of its pane, found without muster. */
  async pane(): Promise<string> {
    const filter = `#{==:#{window_name},${this.name}}`
    const pane = await this.box.tmux("list-panes", "-a", "-f", filter, "-F", "#{pane_id}")
    if (pane === "") throw new Error(`No tmux window is named ${this.name}.`)
    return pane
  }

  async screen(): Promise<string> {
    return this.box.tmux("capture-pane", "-p", "-t", await this.pane())
  }

  async sees(text: string): Promise<void> {
    await eventually(async () => {
      const screen = await this.screen()
      if (!screen.includes(text)) throw new Error(`"${text}" is not on the screen:\n${screen}`)
      return true
    })
  }

  /** Waits until the agent has taken what was typed out of its input box. */
  async hasEmptyBox(agent: Agent): Promise<void> {
    await eventually(async () => {
      const screen = parseScreen(await this.box.tmux("capture-pane", "-p", "-e", "-t", await this.pane()))
      return BUILT_IN.find(({ name }) => name === agent)?.terminal?.inputBox(screen)?.draft === ""
    })
  }

  async press(...keys: Array<string>): Promise<void> {
    await this.box.tmux("send-keys", "-t", await this.pane(), ...keys)
  }

  /** Puts text in the input box, as a person would, without submitting it. */
  async type(text: string): Promise<void> {
    await this.box.tmux("set-buffer", "--", text, ";", "paste-buffer", "-p", "-r", "-d", "-t", await this.pane())
    await this.sees(text.split("\n").at(-1) ?? text)
  }
}

/** Spawns a worker under a new name, in the project itself. */
export async function spawnWorker(box: Sandbox, agent: Agent, ...args: Array<string>): Promise<WorkerHandle> {
  const name = unique(agent)
  succeeded(await box.muster("spawn", "--name", name, "--agent", agent, "--no-worktree", ...args))
  return new WorkerHandle(box, name)
}
