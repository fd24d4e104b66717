import { FileSystem } from "@effect/platform"
import { Device, FileError, InvalidInputError, type Invitation } from "@muster/contracts"
import { Settings, writePrivate, unsafeElapsedMs } from "@muster/core"
import { Clock, Context, Effect, Layer, Schema } from "effect"
import { createHash, randomBytes } from "node:crypto"
import { existsSync } from "node:fs"
import type { ServerResponse } from "node:http"

/** The browsers that may use the dashboard with a token of their own. */
export class Devices extends Context.Tag("muster/Devices")<
  Devices,
  {
    /** Where they reach it. Without one, none is let in. */
    readonly publicUrl: string | null
    /** Whether a token is the server's own. */
    readonly isOwner: (token: string) => boolean
    readonly list: Effect.Effect<ReadonlyArray<Device>, FileError>
    /** Ends the invitation before it. */
    readonly invite: Effect.Effect<Invitation, InvalidInputError>
    /** The `expiresAt` of the invitation that can still be used, if there is one. */
    readonly invitedUntil: Effect.Effect<string | null>
    readonly isInvited: (code: string) => boolean
    /** Uses the invitation up, and gives the device's token. */
    readonly pair: (code: string, name: string) => Effect.Effect<string, FileError | InvalidInputError>
    /** Whether the token is a paired device's. If so, the response is cut off when that is revoked. */
    readonly admit: (token: string, response: ServerResponse) => boolean
    readonly revoke: (id: string) => Effect.Effect<void, FileError | InvalidInputError>
  }
>() {}

export interface DevicesOptions {
  /** The server's own. Replacing it unpairs every device. */
  readonly token: string
  /** An origin. */
  readonly publicUrl?: string
}

const INVITATION_MS = 5 * 60_000

const DeviceFile = Schema.parseJson(Device.omit("id"))
const DEVICE_FILE = /^[\da-f]{64}$/

const digest = (secret: string): string => createHash("sha256").update(secret).digest("hex")
const newSecret = (): string => randomBytes(32).toString("base64url")
const invalid = (message: string): InvalidInputError => new InvalidInputError({ message })

/** Each device is one file, named by its token's hash. Servers that share a home thus agree at once, with no lock. */
export const layerDevices = ({
  token,
  publicUrl,
}: DevicesOptions): Layer.Layer<Devices, never, FileSystem.FileSystem | Settings> =>
  Layer.scoped(
    Devices,
    Effect.gen(function* () {
      const [fs, clock] = [yield* FileSystem.FileSystem, yield* Effect.clock]
      const folder = `${(yield* Settings).home}/devices/${digest(token).slice(0, 16)}`
      const failure = ({ message }: { message: string }): FileError =>
        new FileError({ path: folder, message: `Can't use ${folder} (${message}).` })
      const isPaired = (id: string): boolean => existsSync(`${folder}/${id}`)
      let invitation: { readonly hash: string; readonly expires: number; readonly madeAt: number } | undefined
      // It lapses by either clock: the time may be set back, and the monotonic one stands still in a sleep.
      const usable = (): typeof invitation =>
        invitation &&
        clock.unsafeCurrentTimeMillis() < invitation.expires &&
        unsafeElapsedMs(clock) - invitation.madeAt < INVITATION_MS
          ? invitation
          : undefined
      const isInvited = (code: string): boolean => usable()?.hash === digest(code)

      const open = new Map<ServerResponse, string>()
      const cutOffRevoked = Effect.sync(() => open.forEach((id, response) => isPaired(id) || response.destroy()))
      // Another server may revoke one, and so may `rm`.
      yield* cutOffRevoked.pipe(Effect.delay("2 seconds"), Effect.forever, Effect.interruptible, Effect.forkScoped)

      const read = (id: string): Effect.Effect<Device> =>
        fs.readFileString(`${folder}/${id}`).pipe(
          Effect.flatMap(Schema.decode(DeviceFile)),
          // It is let in all the same, so it has to be there to revoke.
          Effect.orElseSucceed(() => ({ name: "A device whose file is damaged", pairedAt: "" })),
          Effect.map((device) => ({ id, ...device })),
        )
      const list = Effect.gen(function* () {
        const names = (yield* fs.exists(folder)) ? yield* fs.readDirectory(folder) : []
        const devices = yield* Effect.forEach(
          names.filter((name) => DEVICE_FILE.test(name)),
          read,
        )
        return devices.sort((a, b) => a.pairedAt.localeCompare(b.pairedAt))
      }).pipe(Effect.mapError(failure))

      return Devices.of({
        publicUrl: publicUrl ?? null,
        isOwner: (offered) => digest(offered) === digest(token),
        list,
        isInvited,
        invitedUntil: Effect.map(Effect.sync(usable), (one) => (one ? new Date(one.expires).toISOString() : null)),
        invite: Effect.gen(function* () {
          if (publicUrl === undefined) return yield* invalid("Start `muster serve` with --public-url to pair a device.")
          const [code, expires] = [newSecret(), (yield* Clock.currentTimeMillis) + INVITATION_MS]
          invitation = { hash: digest(code), expires, madeAt: unsafeElapsedMs(clock) }
          return { url: `${publicUrl}/#pair=${code}`, expiresAt: new Date(expires).toISOString() }
        }),
        pair: Effect.fn("Devices.pair")(function* (code, name) {
          if (!isInvited(code)) return yield* invalid("This code was used already, or has expired.")
          invitation = undefined
          const [secret, pairedAt] = [newSecret(), new Date(yield* Clock.currentTimeMillis).toISOString()]
          yield* Effect.mapError(fs.makeDirectory(folder, { recursive: true, mode: 0o700 }), failure)
          const writing = writePrivate(`${folder}/${digest(secret)}`, Schema.encodeSync(DeviceFile)({ name, pairedAt }))
          return yield* Effect.as(Effect.provideService(writing, FileSystem.FileSystem, fs), secret)
        }),
        admit: (offered, response) => {
          const id = digest(offered)
          if (publicUrl === undefined || !isPaired(id)) return false
          open.set(response, id)
          response.once("close", () => open.delete(response))
          return true
        },
        revoke: Effect.fn("Devices.revoke")(function* (id) {
          const device = (yield* list).find((one) => one.id === id)
          if (device === undefined) return yield* invalid("No paired device has that id.")
          yield* Effect.mapError(fs.remove(`${folder}/${device.id}`, { force: true }), failure)
          yield* cutOffRevoked
        }),
      })
    }),
  )
