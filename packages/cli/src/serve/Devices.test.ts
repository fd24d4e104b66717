import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import { layerSettingsMemory } from "@muster/core/testing/index"
import { Context, Effect, Layer, TestClock } from "effect"
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs"
import { type OutgoingHttpHeaders, request } from "node:http"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { listen } from "../http/listen.ts"
import { admitting } from "./deviceHandlers.ts"
import { Devices, type DevicesOptions, layerDevices } from "./Devices.ts"

const own = { token: "0123456789abcdef", publicUrl: "https://laptop.example" }

const scratchHome = Effect.acquireRelease(
  Effect.sync(() => mkdtempSync(join(tmpdir(), "muster-devices-"))),
  (home) => Effect.sync(() => rmSync(home, { recursive: true })),
)

/** A server whose every answer is a stream without end. */
const start = Effect.fnUntraced(function* (home: string, options: DevicesOptions = own) {
  const layer = Layer.provide(layerDevices(options), [NodeFileSystem.layer, layerSettingsMemory({ home })])
  const devices = Context.get(yield* Layer.build(layer), Devices)
  const origin = yield* listen({ ...options, port: 0, admits: admitting(devices) }, (_, response) =>
    response.write("…"),
  )
  const call = (bearer: string, headers: OutgoingHttpHeaders = {}, path = "/api/fleet") =>
    Effect.async<{ status?: number; ended: Promise<unknown> }>((resume) => {
      request(origin, { path, headers: { authorization: `Bearer ${bearer}`, ...headers } }, (response) => {
        const ended = new Promise((resolve) => response.resume().on("error", resolve))
        resume(Effect.succeed({ status: response.statusCode, ended }))
      }).end()
    })
  const status = (...args: Parameters<typeof call>) => Effect.map(call(...args), ({ status }) => status)
  const newCode = Effect.map(devices.invite, ({ url }) => url.split("#pair=")[1]!)
  return { devices, call, status, newCode }
})

it.scoped("a public address allows that one host and origin, and still needs a token", () =>
  Effect.gen(function* () {
    const { status } = yield* start(yield* scratchHome)
    const [host, origin] = ["laptop.example", own.publicUrl]
    for (const headers of [{ host }, { host: "Laptop.Example:443", origin }, { origin }]) {
      expect([yield* status(own.token, headers), yield* status("wrong", headers)]).toEqual([200, 401])
    }
    const foreign = [{ host: `${host}.other` }, { host: `${host}:8443` }, { host, origin: `http://${host}` }]
    for (const headers of [...foreign, { origin: `${origin}:8443` }, { host, origin: "null" }])
      expect(yield* status(own.token, headers), JSON.stringify(headers)).toBe(403)
  }),
)

it.scoped("a code is good for pairing alone, once, for five minutes, and until the next is made", () =>
  Effect.gen(function* () {
    const { devices, status, newCode } = yield* start(yield* scratchHome)
    const mayPair = (code: string) => status(code, {}, "/api/devices/pair")
    const [replaced, expiring] = [yield* newCode, yield* newCode]
    expect([yield* mayPair(replaced), yield* mayPair(expiring), yield* status(expiring)]).toEqual([401, 200, 401])
    yield* TestClock.adjust("5 minutes")
    expect(yield* mayPair(expiring)).toBe(401)
    const code = yield* newCode
    const [refused, paired] = yield* Effect.partition(["one", "two"], (name) => devices.pair(code, name), {
      concurrency: 2,
    })
    expect([refused.length, paired.length, yield* mayPair(code), yield* mayPair(paired[0]!)]).toEqual([1, 1, 401, 401])
  }),
)

it.scoped("a device outlasts a restart but no new token, and its revoking cuts its streams at every server", () =>
  Effect.gen(function* () {
    const home = yield* scratchHome
    const [first, second] = [yield* start(home), yield* start(home)]
    const token = yield* first.devices.pair(yield* first.newCode, "iPhone")
    const folder = join(home, "devices", readdirSync(join(home, "devices"))[0]!)
    const file = join(folder, readdirSync(folder)[0]!)
    expect(statSync(file).mode & 0o777).toBe(0o600)
    expect(file + readFileSync(file, "utf8")).not.toContain(token)
    for (const other of [{ token: own.token }, { ...own, token: "another-long-token" }])
      expect(yield* (yield* start(home, other)).status(token)).toBe(401)

    const streams = [yield* first.call(token), yield* second.call(token)]
    expect(streams.map(({ status }) => status)).toEqual([200, 200])
    const [device] = yield* second.devices.list
    yield* second.devices.revoke(device!.id)
    expect([yield* first.status(token), yield* first.devices.list]).toEqual([401, []])
    yield* TestClock.adjust("2 seconds")
    yield* Effect.promise(() => Promise.all(streams.map(({ ended }) => ended)))
  }),
)
