import { HttpApiEndpoint, HttpApiGroup } from "@effect/platform"
import { Schema } from "effect"
import { Timestamp } from "../common.ts"
import { postOne } from "./params.ts"

const { get, post } = HttpApiEndpoint
const { String, Struct } = Schema

const MAX_NAME_LENGTH = 80

/** A browser that was paired with the dashboard, and has a token of its own. */
export const Device = Struct({ id: String, name: String, pairedAt: Timestamp })
export type Device = typeof Device.Type

/** A link that pairs one device, once. */
export const Invitation = Struct({ url: String, expiresAt: Timestamp })
export type Invitation = typeof Invitation.Type

/** `pair` takes an invitation's code as its bearer token. A paired device may use none of these. */
export const DevicesGroup = HttpApiGroup.make("devices")
  .add(
    get("list", "/devices").addSuccess(
      Struct({
        publicUrl: Schema.NullOr(String),
        devices: Schema.Array(Device),
        /** The `expiresAt` of the invitation that can still be used. */
        invitedUntil: Schema.NullOr(Timestamp),
      }),
    ),
  )
  .add(post("invite", "/devices/invite").addSuccess(Invitation))
  .add(
    post("pair", "/devices/pair")
      .setPayload(Struct({ name: String.pipe(Schema.minLength(1), Schema.maxLength(MAX_NAME_LENGTH)) }))
      .addSuccess(Struct({ token: String })),
  )
  .add(postOne("revoke", "/devices/:id/revoke"))
