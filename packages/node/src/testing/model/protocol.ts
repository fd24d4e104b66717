import { randomUUID } from "node:crypto"
import type { IncomingHttpHeaders } from "node:http"
import type { ModelRequest } from "@muster/core/testing/script/request"
import type { Call, Failure, Output } from "@muster/core/testing/script/steps"

export interface ServerEvent {
  /** Empty where events have no names. */
  readonly type: string
  readonly [key: string]: unknown
}

/** The events of one streamed response. */
export interface ResponseWriter {
  readonly start: () => ReadonlyArray<ServerEvent>
  /** `pieces` is its text, as it is to be streamed. */
  readonly output: (output: Output, pieces: ReadonlyArray<string>) => ReadonlyArray<ServerEvent>
  readonly call: (call: Call) => ReadonlyArray<ServerEvent>
  readonly end: () => ReadonlyArray<ServerEvent>
  /** The end, for a failure that the provider tells of within a response. */
  readonly endWith: (failure: Failure) => ReadonlyArray<ServerEvent> | undefined
}

/** One model API, as one agent speaks it. */
export interface Protocol {
  readonly path: RegExp
  readonly parse: (headers: IncomingHttpHeaders, body: string, path: string) => ModelRequest
  readonly respond: (request: ModelRequest) => ResponseWriter
  readonly error: (failure: Failure) => unknown
  /** The headers by which the provider says that its short window is used up. */
  readonly limitHeaders?: (resetSeconds: number) => Readonly<Record<string, string | number>>
}

/** Every response reports the same usage, so that totals can be predicted. */
export const USAGE = { input_tokens: 100, output_tokens: 20 }

export const newId = (prefix: string): string => `${prefix}_${randomUUID().replaceAll("-", "")}`
