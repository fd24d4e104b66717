import { existsSync, readFileSync } from "node:fs"
import type { Reply, WaitingFor } from "@muster/contracts"
import { ask, eventually, fail, remark, say, shell, type Step, unique } from "../../../e2e/support/index.ts"
import { processesWith } from "../../../e2e/support/processes.ts"
import { done, type Message, PATIENCE, type Subject } from "./Subject.ts"

/** Something that happens to a worker while a burst of messages is on its way to it. */
export type Round = (worker: Subject, burst: ReadonlyArray<Message>) => Promise<void>

/** More than the tallest pane has. */
const TALL_LINES = 70
const OUTPUT: ReadonlyArray<Step> = [remark("Starting."), shell("true")]

const race: Round = async (worker, burst) => (await worker.sendAll(burst))()

const interrupt =
  (before: ReadonlyArray<Step>): Round =>
  async (worker, burst) => {
    const { prompt, messageId } = await worker.holdTurn(before)
    const checkReplies = await worker.sendAll(burst)
    await worker.call((workers) => workers.interrupt(worker.name))
    done.interrupts++
    await worker.expectReply(messageId, `interrupted ${prompt}`, ({ outcome }) => outcome === "interrupted")
    await checkReplies()
  }

const failure: Round = async (worker, burst) => {
  const cause = unique("cause")
  const { prompt, messageId, release } = await worker.holdTurn([], [fail(500, cause)])
  const checkReplies = await worker.sendAll(burst)
  release()
  await worker.expectReply(messageId, `failed ${prompt}`, ({ outcome, cutOff }) => outcome === "failed" && !cutOff)
  await checkReplies()
}

async function openRequest(worker: Subject): Promise<WaitingFor> {
  const { workers } = await worker.call((workers) => workers.wait([worker.name], PATIENCE))
  if (workers[0]?.waitingFor) return workers[0].waitingFor
  worker.fault("dialogs answered unasked", `it is ${workers[0]?.state}`)
  throw new Error("No dialog is open.")
}

interface Command {
  readonly file: string
  readonly content: string
  readonly line: string
}

/** All begin and end alike, so that the part of one that fits a pane could be any other's. */
function command(worker: Subject, isTall: boolean): Command {
  const file = `${worker.box.project}/${unique("asked")}`
  const filler = Array.from({ length: isTall ? TALL_LINES / 2 : 0 }, (_, at) => `echo line ${at} >/dev/null`)
  const content = unique("content")
  return { file, content, line: [...filler, `echo ${content} > ${file}`, ...filler].join("\n") }
}

async function expectRequest(worker: Subject, { line, file }: Command): Promise<WaitingFor> {
  const request = await openRequest(worker)
  done["requests checked"]++
  if (line.includes("\n")) done["of those, taller than any pane"]++
  if (request.kind !== "permission" || !Object.values(request.input ?? {}).includes(line))
    worker.fault("requests shown wrongly", `${file} was shown as ${JSON.stringify(request)}`)
  if (existsSync(file)) worker.fault("dialogs answered unasked", file)
  return request
}

/** Two requests in one turn. The first is approved, so that an earlier request is there to be mistaken for the second. */
const permission =
  (verdict: "approve" | "deny", isTall: boolean): Round =>
  async (worker, burst) => {
    const [commands, answer] = [[command(worker, !isTall), command(worker, isTall)], unique("answer")]
    const steps = [...commands.map(({ line }) => shell(line, { approval: true })), say(answer)]
    const { prompt, messageId, release } = await worker.holdTurn([], steps)
    const checkReplies = await worker.sendAll(burst)
    release()
    for (const [at, asked] of commands.entries()) {
      const { requestId: request } = await expectRequest(worker, asked)
      await worker.call((workers) => workers[at === 0 ? "approve" : verdict](worker.name, { request }))
    }
    await worker.expectReply(messageId, `${verdict} in ${prompt}`, ({ outcome, text }) =>
      verdict === "approve" ? outcome === "completed" && text === answer : outcome === "interrupted",
    )
    for (const [at, { file, content }] of commands.entries()) {
      const hasRun = existsSync(file) && readFileSync(file, "utf8") === `${content}\n`
      if (hasRun !== (at === 0 || verdict === "approve")) worker.fault("answers that didn't take", `${verdict} ${file}`)
    }
    await checkReplies()
  }

const question: Round = async (worker, burst) => {
  const [asked, options] = [`Which way for ${unique("question")}?`, ["Left", "Right"]]
  const steps = [ask(asked, options), say(({ toolResults }) => toolResults.join())]
  const { prompt, messageId, release } = await worker.holdTurn([], steps)
  const checkReplies = await worker.sendAll(burst)
  release()
  const shown = await openRequest(worker)
  done["requests checked"]++
  if (shown.question !== asked || shown.options?.join() !== options.join())
    worker.fault("requests shown wrongly", `${asked} was shown as ${JSON.stringify(shown)}`)
  await worker.call((workers) => workers.answer(worker.name, "Right", { request: shown.requestId }))
  await worker.expectReply(
    messageId,
    `answer in ${prompt}`,
    ({ outcome, text }) => outcome === "completed" && text.includes("Right"),
  )
  await checkReplies()
}

const isCutOff = ({ outcome, cutOff }: Reply): boolean => outcome === "failed" && cutOff === true

function killAgent({ box }: Subject, id: string): void {
  const marked = processesWith(`MUSTER_WORKER_ID=${id}`)
  for (const pid of box.processes().filter((pid) => marked.includes(pid))) {
    try {
      process.kill(pid, "SIGKILL")
    } catch {
      // It ended with its parent.
    }
  }
}

const crash =
  (when: "before output" | "after output" | "in a dialog", how: "kill" | "hang up"): Round =>
  async (worker, burst) => {
    const asked = command(worker, false)
    const turn = await worker.holdTurn(when === "after output" ? OUTPUT : [], [shell(asked.line, { approval: true })])
    const checkReplies = await worker.sendAll(burst)
    if (when === "in a dialog") {
      turn.release()
      await expectRequest(worker, asked)
    }
    const { id } = await worker.get()
    if (how === "hang up") await worker.box.tmux("kill-pane", "-t", await worker.pane())
    else killAgent(worker, id)
    done.crashes++
    const what = `${turn.prompt}, cut off ${when} (${how}),`
    await eventually(async () => (await worker.get()).state === "stopped")
    worker.judge(
      `wait after ${what}`,
      (await worker.call((workers) => workers.wait([id], PATIENCE))).replies[id],
      isCutOff,
    )
    await worker.call((workers) => workers.resume(id))
    await worker.expectReply(turn.messageId, what, isCutOff)
    await checkReplies()
    if (existsSync(asked.file)) worker.fault("dialogs answered unasked", asked.file)
  }

/** A person leaves a draft in the box, and takes it out again afterwards. */
const draft: Round = async (worker, burst) => {
  const [pane, text] = [await worker.pane(), unique("draft")]
  const shows = async (): Promise<boolean> => (await worker.box.tmux("capture-pane", "-p", "-t", pane)).includes(text)
  await worker.box.tmux("set-buffer", "-b", text, text, ";", "paste-buffer", "-p", "-d", "-b", text, "-t", pane)
  await eventually(shows)
  await race(worker, burst)
  await eventually(shows)
  if (worker.box.model.turns(text).length > 0) worker.fault("altered", `${text} was sent`)
  await worker.box.tmux("send-keys", "-t", pane, "C-c")
  await eventually(async () => !(await shows()))
  done["drafts kept"]++
}

/** A headless worker never asks, and has no pane. */
export const HEADLESS_ROUNDS: readonly [Round, ...Array<Round>] = [
  race,
  race,
  race,
  interrupt([]),
  interrupt(OUTPUT),
  failure,
  crash("before output", "kill"),
  crash("after output", "kill"),
]

export const TERMINAL_ROUNDS: readonly [Round, ...Array<Round>] = [
  ...HEADLESS_ROUNDS,
  ...[race, race, draft, question],
  ...[permission("approve", true), permission("approve", false), permission("deny", true)],
  ...[crash("after output", "hang up"), crash("in a dialog", "kill")],
]
