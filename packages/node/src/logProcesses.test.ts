import { spawn } from "node:child_process"
import { once } from "node:events"
import { mkdtempSync, readdirSync, readlinkSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { expect, it, onTestFinished } from "@effect/vitest"
import { FileLock } from "@muster/core"
import { Effect } from "effect"
import { killTest } from "../../../bench/support/killTest.ts"
import { layerFileLock } from "./NodeFileLock.ts"

it("keeps each acknowledged event exactly once, in rising order, while eight writers are killed at random", async () => {
  const result = await killTest(24, 1)
  expect(result).toMatchObject({ lost: 0, repeated: 0, disordered: 0, followerFaults: 0 })
  expect(result.rotations).toBeGreaterThan(0)
}, 180_000)

it("a child that is started under a lock doesn't inherit it", async () => {
  const folder = mkdtempSync(join(tmpdir(), "muster-lock-"))
  const path = join(folder, "lock")
  const locks = Effect.runSync(Effect.provide(FileLock, layerFileLock))
  const start = Effect.sync(() => spawn("/bin/sh", ["-c", "echo up; read line"], { env: {} }))
  const child = await Effect.runPromise(Effect.scoped(Effect.zipRight(locks.acquire(path), start)))
  onTestFinished(() => {
    child.kill()
    rmSync(folder, { recursive: true })
  })
  await once(child.stdout, "data")
  expect(await Effect.runPromise(Effect.scoped(locks.tryAcquire(path)))).toBe(true)
  if (process.platform === "linux") {
    const files = `/proc/${child.pid}/fd`
    expect(readdirSync(files).map((file) => readlinkSync(join(files, file)))).not.toContain(path)
  }
})
