import { expect, test } from "vitest"
import { causeOfError } from "./acp/messages.ts"
import { causeOf } from "./causes.ts"
import { signals as claude } from "./claude/signals.ts"
import { signals as codex } from "./codex/signals.ts"
import { signals as copilot } from "./copilot/signals.ts"
import { signals as opencode } from "./opencode/signals.ts"

const of = (signals, record) => signals(record).find(({ kind }) => kind === "ended").cause

const AGENTS = {
  claude: (error, apiErrorStatus, text) =>
    of(claude, { type: "assistant", isApiErrorMessage: true, error, apiErrorStatus, message: { content: text } }),
  codex: (name, http_status_code, message) => {
    const codex_error_info = http_status_code === undefined ? name : { [name]: { http_status_code } }
    return of(codex, { type: "event_msg", payload: { type: "task_complete", error: { message, codex_error_info } } })
  },
  copilot: (errorType, statusCode, message) =>
    of(copilot, { type: "session.error", data: { errorType, statusCode, message } }),
  opencode: (name, status, error) => of(opencode, { type: "response", outcome: "failed", name, status, error }),
  acp: (code, _, message) => causeOfError({ code, message }),
  any: (code, status, text) => causeOf({ code, status, text }),
}

const _ = undefined

test.each([
  ["claude", "billing_error", 400, "No", "account"],
  ["claude", "authentication_failed", _, "Not logged in", "account"],
  ["claude", "unknown", 402, "API Error: 402", "account"],
  ["claude", "rate_limit", 429, "Server is temporarily limiting requests (not your usage limit)", "passing"],
  ["claude", "unknown", _, "API Error: Unable to connect to API (ECONNREFUSED)", "passing"],
  ["claude", "invalid_request", 400, "Prompt is too long", "context"],
  ["claude", "unknown", 400, "API Error: 400 The tool timed out", _],
  ["codex", "usage_limit_exceeded", _, "You’ve hit your usage limit.", "limit"],
  ["codex", "usage_limit_exceeded", _, "Quota exceeded. Check your plan and billing details.", "account"],
  ["codex", "usage_limit_exceeded", _, "Your workspace is out of credits.", "account"],
  ["codex", "response_too_many_failed_attempts", 429, "exceeded retry limit", "limit"],
  ["codex", "http_connection_failed", null, "No route", "passing"],
  ["codex", "http_connection_failed", 404, "unexpected status 404", _],
  ["codex", "server_overloaded", _, "Try another model", "passing"],
  ["codex", "other", _, "stream disconnected before completion", "passing"],
  ["copilot", "quota", 402, "You have no quota", "limit"],
  ["copilot", "query", _, "Last error: Failed to finalize: stream ended without a Message", "passing"],
  ["copilot", "context_limit", _, "Too much", "context"],
  ["opencode", "ProviderAuthError", _, "No key", "account"],
  ["opencode", "ContextOverflowError", _, "Too large to compact", "context"],
  ["opencode", _, 529, "Busy", "passing"],
  ["acp", 429, _, "Try later", "limit"],
  ["acp", -32000, _, "Who are you?", "account"],
  ["acp", 400, _, "API key not valid. Please pass a valid API key.", "account"],
  ["acp", 500, _, "The input token count (2000000) exceeds the maximum", "context"],
  ["acp", -32603, _, "Internal error: API Error: 529 Busy", "passing"],
  ["acp", -32603, _, "Internal error", _],
  ["any", _, _, "unexpected status 401 Unauthorized", "account"],
  ["any", "constructor", _, "SyntaxError in cart.js:503, after 429 lines", _],
])("%s's %s, %s, %j is %s", (agent, code, status, text, cause) => {
  expect(AGENTS[agent](code, status, text)).toBe(cause)
})
