// Each command of the backlog through the command line, HTTP and MCP, with 10 open tasks and with nearly 10,000.
import { ok } from "node:assert"
import { spawn } from "node:child_process"
import { once } from "node:events"
import { createInterface } from "node:readline"
import { inSandbox, type Sandbox, succeeded } from "../e2e/support/index.ts"
import { connectMcp } from "../e2e/support/mcp.ts"
import { median, MUSTER, numberOption, report } from "./support/index.ts"

const rounds = numberOption("rounds", 5)
/** The limit of open tasks leaves room for those that the rounds add. */
const SIZES = [10, 9900] as const
const COMMANDS = ["add", "ls", "show", "cancel", "retry"] as const

/** Each takes a task's name. */
type Host = Record<(typeof COMMANDS)[number], (name: string) => Promise<unknown>>

function commandLine(box: Sandbox): Host {
  const task = async (...args: Array<string>): Promise<unknown> => succeeded(await box.muster("task", ...args))
  return {
    add: (name) => task("add", "One more", "--name", name),
    ls: () => task("ls"),
    show: (name) => task("show", name),
    cancel: (name) => task("cancel", name),
    retry: (name) => task("retry", name),
  }
}

function http({ url, token }: { url: string; token: string }, dir: string): Host {
  const call = async (method: string, path: string, body?: object): Promise<void> => {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" }
    const response = await fetch(new URL(`/api/tasks${path}`, url), { method, headers, body: JSON.stringify(body) })
    const text = await response.text()
    ok(response.ok, text)
  }
  return {
    add: (name) => call("POST", "", { tasks: [{ prompt: "One more", name, dir }] }),
    ls: () => call("GET", ""),
    show: (name) => call("GET", `/${name}`),
    cancel: (name) => call("POST", `/${name}/cancel`, {}),
    retry: (name) => call("POST", `/${name}/retry`, {}),
  }
}

const mcp = ({ call }: Awaited<ReturnType<typeof connectMcp>>): Host => ({
  add: (name) => call("add_tasks", { tasks: [{ prompt: "One more", name }] }),
  ls: () => call("list_tasks"),
  show: (name) => call("list_tasks", { names: [name] }),
  cancel: (name) => call("cancel_tasks", { names: [name] }),
  retry: (name) => call("retry_tasks", { names: [name] }),
})

async function timed(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now()
  await work()
  return performance.now() - started
}

/** Milliseconds by host and command, for each size. The first round warms up. */
const times = new Map<string, Array<number>>()
const note = (label: string, ms: number): unknown => times.set(label, [...(times.get(label) ?? []), ms])

for (const size of SIZES) {
  await inSandbox(async (box) => {
    const tasks = Array.from({ length: size }, (_, at) => ({
      name: `part-${at}`,
      prompt: `Build part ${at} of the shop, with its tests.`,
      after: at % 10 === 0 ? [] : [`part-${at - 1}`],
    }))
    const file = box.write(`${box.root}/plan.yaml`, JSON.stringify({ tasks }))
    note("CLI add --file", await timed(async () => succeeded(await box.muster("task", "add", "--file", file))))

    const server = spawn(process.execPath, [MUSTER, "serve", "--port", "0", "--no-open", "--json"], {
      env: box.env,
      cwd: box.project,
      stdio: ["ignore", "pipe", "inherit"],
    })
    const address = JSON.parse((await once(createInterface(server.stdout), "line"))[0])
    const connection = await connectMcp(box)
    const hosts = { CLI: commandLine(box), HTTP: http(address, box.project), MCP: mcp(connection) }
    for (const [label, host] of Object.entries(hosts)) {
      const runs = COMMANDS.map((command) => ({ command, ms: new Array<number>() }))
      for (let round = 0; round <= rounds; round++)
        for (const { command, ms } of runs) ms.push(await timed(() => host[command](`${label}-${round}`)))
      for (const { command, ms } of runs) note(`${label} ${command}`, median(ms.slice(1)))
    }
    await connection.client.close()
    server.kill()
  })
}

for (const [label, [few = NaN, many = NaN]] of times)
  report(`${label}: ${few.toFixed(0)} ms with 10 tasks, ${many.toFixed(0)} ms with 9,900`, many / few, "×")
