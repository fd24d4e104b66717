import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { layerMusterMemory } from "../../testing/index.ts"
import { parseScreen } from "../screen.ts"
import { dialog } from "./dialog.ts"

/** The dialog under this heading, when the hook has so far written these calls. */
const dialogOf = Effect.fnUntraced(function* (
  heading: string,
  calls: ReadonlyArray<object>,
  state: "waiting" | "busy" = "waiting",
) {
  const lines = calls.map((call) => `${JSON.stringify(call)}\n`)
  yield* (yield* FileSystem.FileSystem).writeFileString("/home/dev/requests.jsonl", lines.join(""))
  const screen = parseScreen(`────\n ${heading}\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n Esc to cancel`)
  const live = {
    state,
    since: yield* Clock.currentTimeMillis,
    evidence: { source: "status-file", detail: "waiting: permission prompt" },
  } as const
  return yield* dialog({ screen, live, pending: [], folder: "/home/dev" })
}, Effect.provide(layerMusterMemory()))

const summaryOf = (shown: string, hooked: ReadonlyArray<string>, state?: "waiting" | "busy") => {
  const calls = hooked.map((command) => ({ tool_name: "Bash", tool_input: { command } }))
  return Effect.map(dialogOf(`Bash command\n   ${shown}`, calls, state), (found) => found?.summary)
}

describe("Claude Code's permission dialog", () => {
  it.effect("is matched to its request, also where the command wraps", () =>
    Effect.map(summaryOf("npm test;\n   rm -r build", ["npm test; rm -r build", "npm test"]), (summary) =>
      expect(summary).toBe("Bash: npm test; rm -r build"),
    ),
  )

  it.effect("is matched to an MCP call whose arguments are all in a list", () =>
    Effect.gen(function* () {
      const calls = [["ada"], ["bob"]].map((session_ids) => ({
        tool_name: "mcp__muster__close_workers",
        tool_input: { session_ids },
      }))
      const heading = 'Tool use\n   muster - Close Workers(session_ids: ["ada"]) (MCP)'
      expect(yield* dialogOf(heading, calls)).toMatchObject({ input: { session_ids: ["ada"] } })
    }),
  )

  it.effect("is no new request while it is still drawn after its answer", () =>
    Effect.map(summaryOf("ls", ["ls"], "busy"), (summary) => expect(summary).toBeUndefined()),
  )

  it.effect("is never taken for an earlier request while its own isn't on record", () =>
    Effect.map(summaryOf("npm test; rm -r build", ["ls", "npm test"]), (summary) =>
      expect(summary).toContain("npm test; rm -r build"),
    ),
  )
})
