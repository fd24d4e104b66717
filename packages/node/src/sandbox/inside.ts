import { type ChildProcess, spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { writeSync } from "node:fs"
import * as net from "node:net"
import { constants } from "node:os"
import { type Order, SIGNALS } from "./commission.ts"

/** The warden's other half. It opens ports in the sandbox's network, hands them out, and runs the program. */

export const exitCodeOf = (child: ChildProcess): Promise<number> =>
  new Promise((resolve) => {
    child.once("exit", (code, signal) => resolve(signal === null ? (code ?? 0) : 128 + constants.signals[signal]))
    child.once("error", ({ message }) => {
      writeSync(2, `${message}\n`)
      resolve(127)
    })
  })

export const signalGroup = ({ pid }: ChildProcess, signal: NodeJS.Signals): void => {
  try {
    if (pid !== undefined) process.kill(-pid, signal)
  } catch {
    // It has gone already.
  }
}

/** Port 0 is the proxy's. Each message names the port that was asked for. */
const handOut = async (port: number, host: string): Promise<void> => {
  const server = net.createServer().listen(port, host)
  await once(server, "listening")
  await new Promise((resolve) => process.send?.({ port }, server, undefined, resolve))
  server.close()
}

export const runInside = (): void => {
  let child: ChildProcess | undefined
  for (const signal of SIGNALS) process.on(signal, () => {})
  // The warden was killed. In a process namespace, -1 is all of the sandbox.
  process.on("disconnect", () => {
    try {
      process.kill(-1, "SIGKILL")
    } finally {
      process.exit(137)
    }
  })
  process.on("message", async (order: Order) => {
    if (order.kind === "signal") return child ? signalGroup(child, order.signal) : process.exit(130)
    if (order.kind === "open") {
      for (const port of order.ports) {
        await handOut(port, "127.0.0.1").catch(({ code }: NodeJS.ErrnoException) =>
          writeSync(2, `muster's sandbox can't pass the port ${port} through (${code}).\n`),
        )
        // Some machines have no IPv6.
        await handOut(port, "::1").catch(() => {})
      }
      return handOut(0, "127.0.0.1")
    }
    const [[program = "", ...args], env] = [order.argv, { ...process.env, ...order.env }]
    child = spawn(program, args, { env, stdio: "inherit", detached: true })
    const code = await exitCodeOf(child)
    const [last, ...more] = order.last ?? []
    if (last !== undefined) spawnSync(last, more, { env, stdio: "ignore" })
    process.exit(code)
  })
}
