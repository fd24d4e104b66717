import { advise } from "@muster/contracts"
import { Effect } from "effect"
import { SessionRegistry } from "../registry/SessionRegistry.ts"
import { Host } from "../system/Host.ts"
import { ProcessLauncher } from "../system/ProcessLauncher.ts"
import { PORT_VARIABLE } from "../worktrees/commands.ts"
import { withoutGitLocation } from "../worktrees/git.ts"
import { existingDirectory } from "./runtimes/launch.ts"

export const directory = Effect.fnUntraced(function* (ref: string) {
  const record = yield* (yield* SessionRegistry).resolve(ref)
  const advice =
    record.worktree_path === null ? [] : [advise("resume", record, { to: "make it again from its branch" })]
  return yield* existingDirectory(record.project_path, advice)
})

export const exec = Effect.fnUntraced(function* (ref: string, argv: ReadonlyArray<string>) {
  const { session_id: id, port } = yield* (yield* SessionRegistry).resolve(ref)
  const cwd = yield* directory(id)
  const env = { ...withoutGitLocation((yield* Host).env), PWD: cwd, ...(port && { [PORT_VARIABLE]: String(port) }) }
  return yield* (yield* (yield* ProcessLauncher).foreground({ argv, cwd, env })).exitCode
}, Effect.scoped)
