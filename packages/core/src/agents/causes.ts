import type { FailureCause } from "@muster/contracts"
import { number, string } from "./json.ts"

/** An agent's own names for its errors. */
export type Causes = Readonly<Record<string, FailureCause>>

export interface Failure {
  /** The agent's own name for the error. */
  readonly code?: unknown
  /** The HTTP status that the provider answered with. */
  readonly status?: unknown
  /** The error's message. Never the model's words. */
  readonly text?: unknown
}

type Words = ReadonlyArray<readonly [FailureCause, RegExp]>

/** Providers send these under a status that says less, or something else: mostly 400. */
const TELLING_WORDS: Words = [
  ["context", /prompt (is|as) too long|context[ _](window|length)|input token count.*exceeds/i],
  [
    "account",
    /credit balance|out of credits|insufficient[ _](quota|credits|balance|funds)|api key (not valid|expired)/i,
  ],
  ["limit", /reached your specified .*usage limits|spend(ing)? cap/i],
  ["passing", /not your usage limit/i],
]

/** For an error that has neither a known name nor a status. */
const LAST_WORDS: Words = [
  [
    "account",
    /not logged in|(log|sign) ?in again|\/login|invalid api key|unauthori[sz]ed|authentication (failed|required)/i,
  ],
  ["limit", /(usage|rate)[ _-]limit|quota|too many requests/i],
  ["passing", /overloaded|high demand|at capacity|timed out|ECONN(RESET|REFUSED)|ETIMEDOUT|ENOTFOUND|EAI_AGAIN/i],
  [
    "passing",
    /fetch failed|socket hang up|(unable to|cannot|could not) connect|connection (error|refused|reset|lost|closed)/i,
  ],
  ["passing", /stream (disconnected|ended|closed)|error sending request/i],
]

const STATUS_IN_TEXT = /(?:^|\b(?:Error|status|HTTP|code)\W{1,3}|\()([45]\d\d)\b/

const ofStatus = (status: number): FailureCause | undefined => {
  if (status >= 401 && status <= 403) return "account"
  if (status === 413) return "context"
  if (status === 429) return "limit"
  return status === 408 || (status >= 500 && status < 600) ? "passing" : undefined
}

/** Why a turn failed, by the surest sign that it has. Undefined if it has none. */
export const causeOf = ({ code, status, text }: Failure, causes: Causes = {}): FailureCause | undefined => {
  const message = string(text) ?? ""
  const among = (words: Words): FailureCause | undefined => words.find(([, pattern]) => pattern.test(message))?.[0]
  const named = Object.hasOwn(causes, String(code)) ? causes[String(code)] : undefined
  const answered = number(status) ?? Number(STATUS_IN_TEXT.exec(message)?.[1])
  return among(TELLING_WORDS) ?? named ?? (answered >= 400 ? ofStatus(answered) : among(LAST_WORDS))
}
