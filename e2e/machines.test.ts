import { once } from "node:events"
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { afterAll, expect, it } from "vitest"
import { ask, eventually, Gate, hold, say, shell, succeeded } from "./support/index.ts"
import { connectMcp } from "./support/mcp.ts"
import { makeKey, startSshd } from "./support/sshd.ts"
import { describeWithTmux, sharedSandbox } from "./support/suite.ts"

describeWithTmux("another machine, behind a real sshd", async () => {
  const [laptop, big] = [await sharedSandbox(), await sharedSandbox()]
  const host = await startSshd(big, "big-host")
  afterAll(host.dispose)
  const json = async (...args: Array<string>) => succeeded(await laptop.muster(...args, "--json")).json
  const add = (ssh = "", ...more: Array<string>) =>
    laptop.muster("machine", "add", "big", host.destination, "--ssh", `${host.ssh} ${ssh}`, "--json", ...more)
  const states = async () => (await json("ls")).workers.map(({ name, machine, state }) => `${name}@${machine} ${state}`)

  it("is added only if its muster answers, and otherwise the cause is named", async () => {
    const config = readFileSync(`${host.folder}/config`, "utf8")
    makeKey(`${host.folder}/other`)
    const stranger = laptop.write("../stranger", config.replace("/key", "/other"))
    const old = big.write("../old", `#!/bin/sh\necho "Error: Unknown command \\"$1\\"." >&2; exit 2\n`, 0o755)
    const results = await Promise.all([
      add(`-F ${stranger}`),
      add("-o UserKnownHostsFile=/dev/null"),
      add("", "--muster", "/nowhere/muster"),
      add("", "--muster", old),
    ])
    await host.set("down")
    results.push(await add())
    await host.set("up")
    expect(results.map(({ code, json }) => `${code} ${json.error.message}`)).toEqual(
      ["refused your key", "host key is unknown", "no muster was found", "too old", "no route"].map((cause) =>
        expect.stringMatching(new RegExp(`^1 Can't reach big: .*${cause}`)),
      ),
    )
    expect(await json("machine", "ls")).toEqual({ machines: [] })

    writeFileSync(
      `${host.folder}/profile`,
      `echo 'Welcome to big'; echo 'Disk 91% full' >&2; printf '{"no": "line feed"'`,
    )
    const version = (await big.muster("--version")).stdout.trim()
    expect(succeeded(await add()).json.machines).toMatchObject([{ name: "big", reachable: true, version }])
  })

  it("runs a worker from spawn to merge, through cuts, with no text read by a shell", async () => {
    const name = "cart $(touch pwned) 'x'"
    const [ref, prompt] = [`${name}@big`, 'Add `touch pwned`; "$HOME" \\ é']
    big.model.on(prompt, [shell("echo 5 > total", { approval: true }), say("Added.")])
    const follower = laptop.startMuster("events", "--follow", "--json")
    const spawned = await laptop.muster("spawn", prompt, "--name", name, "--machine", "big", "--dir", "shop", "--wait")
    expect([spawned.code, spawned.stderr]).toEqual([3, expect.stringContaining(`${ref} needs a person`)])
    await json("approve", ref)
    const { workers, replies } = await json("wait", "--all")
    expect([workers[0].machine, replies[workers[0].id].text]).toEqual(["big", "Added."])

    // The link is cut once the agent has the message, and stays down until its turn has ended.
    const gate = new Gate()
    big.model.on("Go on", [hold(gate), say("Went on.")])
    const sending = laptop.startMuster("send", ref, "Go on", "--wait")
    await gate.reached
    await host.set("down")
    gate.release()
    succeeded(await big.muster("wait", name))
    expect(await states()).toEqual([`${ref} unknown`])
    await host.set("silent")
    expect((await json("ls")).workers[0].evidence.detail).toContain("no answer in 2 s")
    await host.set("up")
    expect(succeeded(await sending.exited).stdout).toBe("Went on.\n")
    expect([prompt, "Go on"].map((text) => big.model.turns(text).length)).toEqual([1, 1])

    expect((await json("show", ref)).messages.map(({ content }) => content)).toContain(prompt)
    expect((await json("diff", ref)).diff).toContain("+5")
    const ran = await laptop.muster("exec", ref, "--", "sh", "-c", 'cat total; echo "$0"; exit 7', "$(touch pwned)")
    expect([ran.code, ran.stdout]).toEqual([7, expect.stringMatching(/5\n\$\(touch pwned\)\n$/)])
    await laptop.tmux("new-session", "-d", "-x", "120", "-y", "40", "muster", "attach", ref)
    await eventually(async () => (await laptop.tmux("capture-pane", "-p")).includes("Went on."))

    const { merges } = await json("merge", ref, "--commit", "--check", "test -s total")
    expect(merges).toMatchObject([{ worker: ref, status: "merged", commit: await big.git("rev-parse", "main") }])
    expect([existsSync(`${laptop.project}/total`), existsSync(`${big.home}/pwned`)]).toEqual([false, false])

    const logged = succeeded(await big.muster("events", "--json")).json.events.map(({ seq }) => `big ${seq}`)
    const followed = () =>
      follower
        .stdout()
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line))
    await eventually(() => expect(followed().map(({ machine, seq }) => `${machine} ${seq}`)).toEqual(logged) ?? true)
    await follower.stop()
    // Every `muster rpc` has gone with its link.
    await eventually(() => big.processes().length === 0)
  })

  it("has its worker's question answered, and its request denied with a reason", async () => {
    const steps = [ask("Round how?", ["Up", "Down"]), shell("touch denied", { approval: true })]
    big.model.on("Round it", steps)
    const flags = ["--name", "bob", "--machine", "big", "--dir", "shop", "--wait", "--json"]
    const asking = (await laptop.muster("spawn", "Round it", ...flags)).json.worker
    expect(asking.waitingFor).toMatchObject({ question: "Round how?", options: ["Up", "Down"] })
    await json("answer", "bob@big", "Down")
    const { requestId, input } = (await laptop.muster("wait", "bob@big", "--json")).json.workers[0].waitingFor
    expect(input.command).toBe("touch denied")
    expect((await laptop.muster("deny", "bob@big", "--request", asking.waitingFor.requestId)).code).toBe(1)
    await json("deny", "bob@big", "Not on Fridays", "--request", requestId)
    await json("wait", "bob@big")
    expect(JSON.stringify(big.model.requests)).toMatch(/Round how\?\W+Down.*Not on Fridays/)
    expect(existsSync(`${asking.cwd}/denied`)).toBe(false)
    await json("close", "bob@big")
  })

  it("is the same to MCP and HTTP, and is forgotten without harm to its workers", async () => {
    const { call, client } = await connectMcp(laptop)
    const config = {
      name: "ada",
      machine: "big",
      project_path: "shop",
      headless: true,
      agent_type: "codex",
      prompt: "Hello",
    }
    expect((await call("spawn_workers", { workers: [config] })).sessions).toMatchObject({
      "ada@big": { machine: "big" },
    })
    expect((await call("wait_idle_workers", { session_ids: ["ada@big"] })).all_idle).toBe(true)
    expect((await call("read_worker_logs", { session_id: "ada@big" })).messages.at(-1).content).toMatch(/^Reply to/)
    await client.close()

    const server = laptop.startMuster("serve", "--port", "0", "--no-open", "--json")
    const { url, token } = JSON.parse((await once(createInterface(server.child.stdout), "line"))[0])
    const get = async (path: string) =>
      (await fetch(new URL(`/api/${path}`, url), { headers: { authorization: `Bearer ${token}` } })).json()
    const { worker } = await get("workers/ada@big")
    expect((await get("machines")).machines).toMatchObject([{ name: "big", reachable: true }])
    expect((await get(`sessions/${worker.sessionId}/conversation?last=1`)).messages[0].content).toMatch(/^Reply to/)
    expect((await get(`workers/${worker.id}/events`)).events[0]).toMatchObject({
      type: "worker_started",
      machine: "big",
    })
    await eventually(async () =>
      (await get("fleet")).workers.some(({ id, state }) => id === worker.id && state === "idle"),
    )

    expect(await json("machine", "remove", "big")).toEqual({ machines: [] })
    await eventually(async () => (await get("fleet")).workers.length === 0)
    await server.stop()
    expect(succeeded(await big.muster("ls", "--json")).json.workers).toMatchObject([
      { name: "ada", state: "idle", machine: null },
    ])
  })
})
