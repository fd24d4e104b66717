import { FileSystem } from "@effect/platform"
import { describe, expect, it } from "@effect/vitest"
import { Clock, Effect } from "effect"
import { layerMusterMemory } from "../../testing/index.ts"
import { parseScreen } from "../screen.ts"
import { dialog } from "./dialog.ts"

/** The summary of a dialog that shows these lines, when the hook has so far written these commands. */
const summaryOf = Effect.fnUntraced(function* (
  shown: string,
  hooked: ReadonlyArray<string>,
  state: "waiting" | "busy" = "waiting",
) {
  const lines = hooked.map((command) => `${JSON.stringify({ tool_name: "Bash", tool_input: { command } })}\n`)
  yield* (yield* FileSystem.FileSystem).writeFileString("/home/dev/requests.jsonl", lines.join(""))
  const screen = parseScreen(
    `────\n Bash command\n   ${shown}\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n Esc to cancel`,
  )
  const live = {
    state,
    since: yield* Clock.currentTimeMillis,
    evidence: { source: "status-file", detail: "waiting: permission prompt" },
  } as const
  return (yield* dialog({ screen, live, pending: [], folder: "/home/dev" }))?.summary
}, Effect.provide(layerMusterMemory()))

describe("Claude Code's permission dialog", () => {
  it.effect("is matched to its request, also where the command wraps", () =>
    Effect.map(summaryOf("npm test;\n   rm -r build", ["npm test; rm -r build", "npm test"]), (summary) =>
      expect(summary).toBe("Bash: npm test; rm -r build"),
    ),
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
