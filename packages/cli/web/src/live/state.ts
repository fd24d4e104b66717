import type { Fleet } from "@muster/contracts"
import { makeStore } from "../lib/store.ts"

export type Status = "connecting" | "live" | "behind" | "disconnected" | "unauthorized"

export const status = makeStore<Status>("connecting")

/** Counts reconnections. Whatever was fetched before the last one may be out of date. */
export const connections = makeStore(0)

export const fleet = makeStore<Fleet | undefined>(undefined)

/** The modification time of each transcript that the server watches, by session id. */
export const transcripts = makeStore<Readonly<Record<string, bigint>>>({})

/** The `seq` of each worker's newest event since the page opened. */
export const lastEvents = makeStore<Readonly<Record<string, number>>>({})
