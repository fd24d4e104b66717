import { existsSync } from "node:fs"
import { expect, test } from "vitest"
import { ask, eventually, fail, say, scripted, shell, spawnWorker, succeeded, WorkerHandle } from "./support/index.ts"
import { describeWithTmux, testSandbox } from "./support/suite.ts"
import { openTop } from "./support/top.ts"

describeWithTmux("top", () => {
  test("takes workers from a request to a merge by single keys, and gives the terminal back", async () => {
    const box = await testSandbox()
    expect((await box.muster("top")).stderr).toContain("needs a terminal")
    await spawnWorker(box, "codex", "--name", "idler")
    await spawnWorker(box, "claude", "--name", "cart", "--worktree")
    const request = scripted(box, shell("touch made.txt", { approval: true }), say("Made \x1b]0;title\x07it."))
    await box.muster("send", "cart", request, "--wait")
    succeeded(await box.muster("task", "add", "Later work", "--name", "later"))
    expect((await box.muster("ls", "--summary")).stdout).toBe("1 waiting, 1 idle\n")
    expect((await box.muster("__complete", "task", "show", "")).stdout).toContain("later\tqueued")

    const top = await openTop(box)
    /** A key that comes too soon after its request is refused, as it should be. */
    const pressUntil = (key: string, text: string) =>
      eventually(async () => {
        const screen = await top.screen()
        if (/a approve|has just come up/.test(screen)) await top.keys(key)
        return screen.includes(text)
      })
    await top.shows("later")
    await top.keys("g")
    await top.shows("touch made.txt")
    await pressUntil("a", "Approved cart")
    await top.shows("Made it.")
    await top.keys("Tab")
    await top.shows("made.txt b/made.txt")
    await top.keys("Tab", "s")
    await top.type(scripted(box, ask("Which colour?", ["Red", "Blue"]), say("Painted.")))
    await top.keys("Enter")
    await top.shows("2. Blue")
    await top.shows("is recorded")
    await top.keys("Escape")
    await pressUntil("w", "Answer cart")
    await top.keys("2", "Enter")
    await top.shows("Painted.")

    await box.tmux("resize-window", "-t", "top:", "-x", "120", "-y", "30")
    await eventually(
      async () =>
        (await top.screen()).split("\n")[29]?.includes("cart") ||
        (await top.screen()).split("\n")[29]?.includes("quit"),
    )
    await eventually(async () => /cart +idle/.test(await top.screen()))
    await top.keys("m", "y")
    await eventually(() => existsSync(`${box.project}/made.txt`))
    await top.shows("Merged cart")
    await top.shows("gone")
    await top.keys("/", "idl", "Enter", "j", "x")
    await top.shows("Close idler?")
    await top.keys("y")
    await top.shows("Closed idler.")

    await top.keys("q")
    await top.shows("ended 0")
    expect(await box.tmux("display", "-p", "-t", "top:", "#{alternate_on} #{cursor_flag} #{wrap_flag}")).toBe("0 1 1")
  })

  test("spawns, interrupts, retries, denies with a reason, attaches and comes back, and survives a signal", async () => {
    const box = await testSandbox()
    const top = await openTop(box)
    await top.keys("n")
    await top.type("Say hello")
    await top.keys("Enter")
    await top.shows("Started ")
    const worker = new WorkerHandle(box, (await box.muster("ls", "--json")).json.workers[0].name)
    await top.shows("Reply to: Say hello")

    await worker.holdTurn()
    await top.keys("i")
    await top.shows(`${worker.name} is idle.`)
    await worker.run("send", scripted(box, fail(400)), "--wait")
    await top.keys("r")
    await top.shows(`${worker.name} goes on.`)
    await eventually(async () => (await worker.status()).lastError === null)

    await worker.run("send", scripted(box, shell("touch no.txt", { approval: true })), "--wait")
    await top.shows("touch no.txt")
    // A key that comes too soon after its request is refused.
    await eventually(async () => (await top.screen()).includes("why not") || void (await top.keys("D")))
    await top.keys("C-u")
    await top.type("Not that file")
    await top.keys("Enter")
    await box.model.request("Not that file")

    // A second server is the person's terminal, with a client of the first in it.
    const terminal = (...args: Array<string>) => box.tmux("-L", "terminal", ...args)
    await terminal("new-session", "-d", "env -u TMUX tmux -L default attach -t top")
    const shown = () => box.tmux("list-clients", "-F", "#{window_name} #{session_name}")
    await eventually(async () => (await shown()).endsWith(" top"))
    await top.keys("Enter")
    await eventually(async () => (await shown()).startsWith(`${worker.name} `))
    await terminal("send-keys", "C-b", "L")
    await eventually(async () => (await shown()).endsWith(" top"))
    await top.shows("1 listed")

    const pane = await box.tmux("display", "-p", "-t", "top:", "#{pane_pid}")
    process.kill(Number((await box.run("ps", "-o", "pid=", "--ppid", pane)).stdout), "SIGTERM")
    await top.shows("ended 143")
    expect(await box.tmux("display", "-p", "-t", "top:", "#{alternate_on} #{cursor_flag} #{wrap_flag}")).toBe("0 1 1")
    await terminal("kill-server")
  })
})
