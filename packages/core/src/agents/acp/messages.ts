import type * as Acp from "@agentclientprotocol/sdk"
import type { FailureCause } from "@muster/contracts"
import { causeOf } from "../causes.ts"
import { array, object } from "../json.ts"
import { rpcErrorText } from "../Rpc.ts"

/** ACP's messages, by the types of its SDK. Nothing of the SDK is loaded. */

export type { Acp }
export type Requests = Acp.AgentRequestParamsByMethod & {
  /** It left the protocol, but Gemini CLI 0.72 and Qwen Code still offer their models this way. */
  readonly "session/set_model": { readonly sessionId: string; readonly modelId: string }
}

/** What an agent sent as a `T`. The compiler checks the fields' names, and whoever reads one checks its value. */
export type Sent<T> = { readonly [Key in T extends unknown ? keyof T : never]?: unknown }

export const sent = <T>(value: unknown): Sent<T> => object(value)

export const allSent = <T>(list: unknown): ReadonlyArray<Sent<T>> => array(list).map(sent<T>)

export const isKind = (
  { sessionUpdate }: Sent<Acp.SessionUpdate>,
  ...kinds: ReadonlyArray<Acp.SessionUpdate["sessionUpdate"]>
): boolean => kinds.some((kind) => kind === sessionUpdate)

export const LOGIN_REQUIRED: Acp.ErrorCode = -32000

/** Gemini CLI gives the provider's HTTP status as its error's code, and others follow it for 429. */
export const causeOfError = (error: Sent<Acp.Error>): FailureCause | undefined =>
  causeOf(
    { code: error.code, status: Number(error.code) > 0 ? error.code : undefined, text: rpcErrorText(error) },
    { [LOGIN_REQUIRED]: "account" },
  )
