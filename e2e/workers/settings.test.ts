import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import {
  defaultReply,
  eventually,
  fail,
  remark,
  scripted,
  shell,
  spawnWorker,
  unique,
  WorkerHandle,
} from "../support/index.ts"
import { describeWithTmux, testSandbox } from "../support/suite.ts"

const expectReply = async (worker: WorkerHandle) => {
  const prompt = unique("hello")
  expect(await worker.reply(prompt)).toBe(defaultReply(prompt))
}

/** Sends a message that something keeps back. Gives its text. */
async function expectInTheWay(worker: WorkerHandle, cause: string) {
  const prompt = unique("kept")
  expect(await worker.run("send", prompt, "--wait", "--timeout", "60")).toMatchObject({
    code: 3,
    json: { delivery: "queued", worker: { waitingFor: { kind: "setup", summary: expect.stringContaining(cause) } } },
  })
  expect(worker.box.model.turns(prompt)).toEqual([])
  return prompt
}

const shrink = async (worker: WorkerHandle) =>
  worker.box.tmux("resize-window", "-t", await worker.pane(), "-x", "40", "-y", "10")

describeWithTmux("agents as people set them up", () => {
  test("Claude Code works in vim mode, with Enter rebound, NO_COLOR, a status line, a low pane and ← pressed", async () => {
    const box = await testSandbox({ env: { NO_COLOR: "1", CLAUDE_AX_SCREEN_READER: "1" } })
    const state = `${box.home}/.claude.json`
    box.write(state, JSON.stringify({ ...JSON.parse(readFileSync(state, "utf8")), editorMode: "vim" }))
    const bindings = [{ context: "Chat", bindings: { enter: "chat:newline", "shift+enter": "chat:submit" } }]
    box.write(`${box.home}/.claude/keybindings.json`, JSON.stringify({ bindings }))
    const settings = JSON.stringify({ statusLine: { type: "command", command: "echo '> mine'" } })
    const worker = await spawnWorker(box, "claude", "--", "--settings", settings)
    await worker.sees("INSERT")
    await worker.holdTurn([remark("Working."), shell("true")])
    expect(await worker.act("interrupt")).toMatchObject({ state: "idle" })

    await worker.run("send", scripted(box, fail(500)), "--wait")
    await worker.sees("Send a message to try again")
    await expectReply(worker)

    await worker.press("i", "Left")
    await shrink(worker)
    // Interrupted before any output, it returns to a box that is then taller than the pane.
    await worker.holdTurn([], [], " long".repeat(100))
    await worker.act("interrupt")
    await expectReply(worker)

    await worker.press("C-o")
    await worker.sees("detailed transcript")
    const kept = await expectInTheWay(worker, "no input box")
    await worker.press("C-o")
    await box.model.request(kept)
    expect(new Set(box.model.turns().map(({ sessionId }) => sessionId)).size).toBe(1)
  })

  test("an adopted Claude Code that ← has sent to the background takes no message, and its close spares the daemon", async () => {
    const box = await testSandbox()
    const worker = new WorkerHandle(box, "mine")
    const pane = await box.tmux("new-session", "-d", "-n", "mine", "-P", "-F", "#{pane_id}", "claude")
    await eventually(async () => (await box.muster("adopt", pane, "--name", "mine")).code === 0)
    await expectReply(worker)
    await worker.press("Left")
    await worker.sees("moved to the background")
    await expectInTheWay(worker, "background session")

    const background = async () =>
      (await box.run("claude", "agents", "--json")).json.filter(({ kind, pid }) => kind === "background" && pid)
    const [{ pid }] = await eventually(async () => (await background()).length > 0 && background())
    await worker.act("close", "--force")
    expect(box.processes()).toContain(pid)
  })

  test("Codex works with its keys rebound, a status line, shading and a low pane, and types into no other conversation", async () => {
    const box = await testSandbox()
    const config = `${box.home}/.codex/config.toml`
    const own = `
[tui]
status_line = ["git-branch"]
vim_mode_default = true
keymap.global.open_transcript = "f12"
keymap.composer.submit = "ctrl-q"
keymap.editor.insert_newline = "enter"
keymap.chat.interrupt_turn = "alt-x"
`
    box.write(config, readFileSync(config, "utf8") + own)
    box.write(`${box.home}/.tmux.conf`, 'set -g window-style "fg=#d0d0d0,bg=#202020"')
    const worker = await spawnWorker(box, "codex")
    await worker.holdTurn()
    const { sessionId } = await worker.act("interrupt")

    await worker.type("/side")
    await worker.type(" ")
    await worker.press("C-q")
    await worker.sees("Ask a follow-up")
    const kept = await expectInTheWay(worker, "side conversation")
    expect(await worker.status()).toMatchObject({ sessionId })
    await worker.press("C-_")
    expect(await box.model.request(kept)).toMatchObject({ sessionId })

    await shrink(worker)
    await expectReply(worker)
    // The side conversation is the newer thread, and a resume must not take it for the worker's.
    await box.tmux("kill-server")
    await worker.until("stopped")
    expect(await worker.act("resume")).toMatchObject({ sessionId })
  })
})
