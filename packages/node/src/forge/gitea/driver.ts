import type { ForgeCall } from "@muster/core/forge/Forge"
import type { ForgeDriver } from "@muster/core/forge/ForgeDriver"
import { Effect } from "effect"
import { commonDriver, type Connection } from "../connection.ts"
import { canWrite } from "./access.ts"
import { readLog } from "./checks.ts"
import { labelled, readHistory, readIssue } from "./issues.ts"
import { makePullRequests } from "./pullRequests.ts"
import { type Gitea, readEach, User } from "./wire.ts"

/** Gitea, and Forgejo, which has its API. */
export const giteaDriver = (connection: Connection): ForgeCall<ForgeDriver> =>
  Effect.map(connection.api.get("user", User), ({ login }) => {
    const gitea: Gitea = { ...connection, self: login }
    return {
      ...commonDriver(gitea),
      ...makePullRequests(gitea),
      pullRequestUrl: (number) => `${gitea.url}/pulls/${number}`,
      canWrite: (who) => canWrite(gitea, who),
      labelled: (label) => labelled(gitea, label),
      issues: (numbers) => readEach(numbers, (number) => readIssue(gitea, number)),
      histories: (numbers) => readEach(numbers, (number) => readHistory(gitea, number)),
      log: (logId) => readLog(gitea, logId),
    }
  })
