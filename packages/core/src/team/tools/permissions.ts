import { type SettingsError } from "@muster/contracts"
import { TeamError } from "@muster/contracts/team/errors"
import { Effect } from "effect"
import { Settings } from "../../settings/Settings.ts"

/** One agent lifts another's limits only where the user has allowed that. `action` starts the refusal's sentence. */
export const requirePermissionChanges = (action: string): Effect.Effect<void, TeamError | SettingsError, Settings> =>
  Effect.gen(function* () {
    const { mcp } = yield* Settings.current
    if (mcp.allow_permission_changes) return
    return yield* new TeamError({
      message: `${action} lifts a worker's limits, and the setting mcp.allow_permission_changes is off.`,
      hint: "Ask the user: they can do it themselves, or allow it with `muster config set mcp.allow_permission_changes true`.",
    })
  })

export const requireMerging: Effect.Effect<void, TeamError | SettingsError, Settings> = Effect.gen(function* () {
  if (!(yield* Settings.current).mcp.allow_merge)
    return yield* new TeamError({
      message: "A merge or a push changes the user's own repository, and the setting mcp.allow_merge is off.",
      hint: "Ask the user: they can run `muster merge` themselves, or allow it with `muster config set mcp.allow_merge true`.",
    })
})
