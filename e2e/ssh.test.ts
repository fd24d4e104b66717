import { Host, Ssh } from "@muster/core"
import { layerProcessLauncher } from "@muster/node/processes/launcher"
import { layerSsh } from "@muster/node/ssh"
import { Effect, Exit, Layer, Scope } from "effect"
import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { afterAll, expect, test } from "vitest"
import { eventually } from "./support/index.ts"
import { startSshd } from "./support/sshd.ts"
import { sharedSandbox } from "./support/suite.ts"

const box = await sharedSandbox()
const host = await startSshd(box, "big-host")
afterAll(host.dispose)

const layer = layerSsh.pipe(
  Layer.provide(layerProcessLauncher),
  Layer.provide(Host.layerMemory({ env: box.env, cwd: box.root, home: box.home })),
)

test.each([
  ["without", "no", 255],
  ["with", "60", 0],
])("%s ControlPersist, the end of a link leaves the user's own session alone", async (_, persist, masterCheck) => {
  const options = ["ControlMaster=auto", `ControlPath=${box.root}/master-${persist}`, `ControlPersist=${persist}`]
  const config = box.write(`../config-${persist}`, [readFileSync(`${host.folder}/config`), ...options].join("\n"))
  const ssh = ["ssh", "-F", config]
  const control = (order: string) =>
    spawnSync("ssh", [...ssh.slice(1), "-O", order, host.destination], { env: box.env }).status
  const command = "echo here; cat"

  const scope = Effect.runSync(Scope.make())
  let heard = ""
  const open = Effect.flatMap(Ssh, ({ open }) =>
    open({ ssh, destination: host.destination, command }, (text) => (heard += text)),
  )
  await Effect.runPromise(Effect.provide(Scope.extend(open, scope), layer))
  await eventually(() => heard.includes("here"))

  const user = spawn("ssh", [...ssh.slice(1), host.destination, command], { env: box.env })
  const exited = once(user, "exit")
  await once(user.stdout, "data")
  await Effect.runPromise(Scope.close(scope, Exit.void))
  user.stdin.end()
  expect(await exited).toEqual([0, null])
  // The master that the user asked to persist is there for the next command.
  expect(control("check")).toBe(masterCheck)
  control("exit")
})
