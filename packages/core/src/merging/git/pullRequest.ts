import { type PullRequest, WorktreeError } from "@muster/contracts"
import { Effect, Option, Schema } from "effect"
import { Host } from "../../system/Host.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { complaintOf, git, linesOf, withoutGitLocation } from "../../worktrees/git.ts"
import type { Branch } from "../Branches.ts"

const GH_PATIENCE = "2 minutes"

const Listed = Schema.parseJson(Schema.Array(Schema.Struct({ url: Schema.String, isCrossRepository: Schema.Boolean })))

const gh = Effect.fnUntraced(function* (cwd: string, args: ReadonlyArray<string>, stdin: string = "") {
  const env = {
    ...withoutGitLocation((yield* Host).env),
    GH_PROMPT_DISABLED: "1",
    GH_NO_UPDATE_NOTIFIER: "1",
    GH_FORCE_TTY: "",
    CLICOLOR_FORCE: "0",
  }
  const output = yield* Effect.timeoutFail(
    (yield* ProcessLauncher).run({ argv: ["gh", "pr", ...args], cwd, env }, stdin),
    {
      duration: GH_PATIENCE,
      onTimeout: () => new WorktreeError({ message: `gh didn't answer within ${GH_PATIENCE}.` }),
    },
  )
  if (output.exitCode === 0) return output.stdout.trim()
  return yield* new WorktreeError({ message: `gh pr ${args[0]} failed: ${complaintOf(output)}` })
})

export const openPullRequest = Effect.fnUntraced(function* (
  root: string,
  { branch, into, title, draft, range }: Parameters<Branch["pullRequest"]>[0],
) {
  if ((yield* (yield* ProcessLauncher).which("gh")) === undefined)
    return yield* new WorktreeError({ message: "A pull request needs GitHub's `gh`, which is not on the PATH." })
  const between = [`--head=${branch}`, `--base=${into}`]
  const listed = yield* gh(root, ["list", ...between, "--state=open", "--json=url,isCrossRepository"])
  const open = Option.getOrElse(Schema.decodeOption(Listed)(listed), () => []).find((one) => !one.isCrossRepository)
  if (open !== undefined) return { url: open.url, created: false } satisfies PullRequest
  const log = ["log", "--no-show-signature", "--no-merges", "--reverse", "--format=- %s", range, "--"]
  const create = ["create", ...between, `--title=${title}`, "--body-file=-", ...(draft ? ["--draft"] : [])]
  const url = linesOf(yield* gh(root, create, yield* git(root, log))).at(-1) ?? ""
  return { url, created: true } satisfies PullRequest
})
