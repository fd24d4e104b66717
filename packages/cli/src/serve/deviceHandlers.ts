import { HttpApiBuilder, type HttpServerRequest } from "@effect/platform"
import { MusterApi } from "@muster/contracts"
import { type Context, Effect } from "effect"
import { bearerOf, type GuardOptions } from "../http/guard.ts"
import { Devices } from "./Devices.ts"

/** What a request with something other than the server's token may do. */
export const admitting =
  (devices: Context.Tag.Service<Devices>): GuardOptions["admits"] =>
  (offered, { url }, response) =>
    url === "/api/devices/pair" ? devices.isInvited(offered) : devices.admit(offered, response)

const NOT_YOURS = {
  _tag: "Forbidden",
  message: "A paired device can't pair or revoke devices. Use the link that `muster serve` printed.",
} as const

export const deviceHandlers = HttpApiBuilder.group(MusterApi, "devices", (handlers) =>
  Effect.map(Devices, (devices) => {
    const forOwner = <A, E>(
      { request }: { readonly request: HttpServerRequest.HttpServerRequest },
      action: Effect.Effect<A, E>,
    ): Effect.Effect<A, E | typeof NOT_YOURS> =>
      devices.isOwner(bearerOf(request.headers.authorization)) ? action : Effect.fail(NOT_YOURS)
    const { publicUrl } = devices
    return handlers
      .handle("list", (call) =>
        forOwner(
          call,
          Effect.zipWith(devices.list, devices.invitedUntil, (devices, invitedUntil) => ({
            publicUrl,
            devices,
            invitedUntil,
          })),
        ),
      )
      .handle("invite", (call) => forOwner(call, devices.invite))
      .handle("pair", ({ request, payload }) =>
        Effect.bindTo(devices.pair(bearerOf(request.headers.authorization), payload.name), "token"),
      )
      .handle("revoke", (call) => forOwner(call, devices.revoke(call.path.id)))
  }),
)
