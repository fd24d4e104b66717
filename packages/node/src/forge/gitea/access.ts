import type { ForgeCall } from "@muster/core/forge/Forge"
import { Effect, Schema } from "effect"
import { listOf } from "../api.ts"
import { type Gitea, findPages, User } from "./wire.ts"

const WRITES = ["write", "admin", "owner"]

const Permission = Schema.Struct({ permission: Schema.String })
const Team = Schema.Struct({
  ...Permission.fields,
  id: Schema.Int,
  units_map: Schema.NullOr(Schema.Record({ key: Schema.String, value: Schema.String })),
})

const writes = ({ permission, units_map }: typeof Team.Type): boolean =>
  WRITES.includes(units_map?.["repo.code"] ?? permission)

/**
 * No one request tells, in Gitea 1.25. `permission` is for administrators, and says `read` of a team that writes code.
 * `assignees` has all who can write, but also the teams that only read. A team's members are known to that team and to
 * the organization's owners.
 */
export const canWrite = (gitea: Gitea, login: string): ForgeCall<boolean | undefined> =>
  Effect.gen(function* () {
    const { api, path, base } = gitea
    const isAmong = (users: ReadonlyArray<typeof User.Type>): boolean => users.some((user) => user.login === login)
    const name = encodeURIComponent(login)
    const direct = yield* api.find(`${path}/collaborators/${name}/permission`, Permission)
    if (WRITES.includes(direct?.permission ?? "")) return true
    if (!isAmong(yield* api.get(`${path}/assignees`, listOf(User)))) return false

    // A person's repository has no teams, and answers 405.
    const reply = yield* api.call({ method: "GET", path: `${path}/teams` }, [403, 404, 405])
    if (reply.status >= 300) return reply.status === 405 || undefined
    const teams = yield* Effect.forEach(yield* api.decode(listOf(Team), reply), (team) =>
      Effect.map(findPages(gitea, `teams/${team.id}/members`, User), (members) => ({
        team,
        has: members.length > 0 ? isAmong(members) : undefined,
      })),
    )
    if (teams.some(({ team, has }) => writes(team) && has)) return true
    if (teams.every(({ team, has }) => writes(team) || has === false)) return true
    const organization = base.full_name.split("/")[0]
    const role = yield* api.find(
      `users/${name}/orgs/${organization}/permissions`,
      Schema.Struct({ is_owner: Schema.Boolean }),
    )
    if (role?.is_owner) return true
    return direct !== undefined && teams.every(({ team, has }) => !writes(team) || has === false) ? false : undefined
  })
