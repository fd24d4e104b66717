import { text } from "node:stream/consumers"
import { InvalidInputError, Reply } from "@muster/contracts"
import { restoreSwarm, type RunOptions, startSwarm, type SwarmResult } from "@muster/core"
import { Effect, Schema } from "effect"
import { exitWith, type OutputOptions, remark, show } from "../../output/run.ts"
import { safe } from "../../output/text.ts"
import { type FileOptions, oneFile } from "./file.ts"
import { withSwarms } from "./layer.ts"

interface RestoreFlags extends OutputOptions {
  readonly prompt?: string
  readonly interactive?: string
  readonly vibe?: boolean
  readonly streamLogs?: boolean
  readonly debug?: boolean
}

interface StartFlags extends RestoreFlags, FileOptions {
  readonly worktree?: string | boolean
  readonly sessionId?: string
}

const Answered = Schema.Struct({ id: Schema.String, folder: Schema.String, reply: Reply })

const runOptions = (flags: RestoreFlags): Effect.Effect<RunOptions, InvalidInputError> =>
  Effect.gen(function* () {
    if (flags.prompt === undefined && (flags.streamLogs || flags.json)) {
      const message = `${flags.json ? "--json" : "--stream-logs"} needs -p, since main would have the terminal. Follow the log from another with \`muster swarm watch\`.`
      return yield* new InvalidInputError({ message })
    }
    const prompt = flags.prompt === "-" ? yield* Effect.promise(() => text(process.stdin)) : flags.prompt
    const { vibe, debug, interactive: opening } = flags
    return { prompt, opening, vibe, debug, onNotice: remark, onLog: flags.streamLogs ? remark : undefined }
  })

const finish = (flags: RestoreFlags, { id, folder, answer, exitCode }: SwarmResult): Effect.Effect<void> =>
  Effect.gen(function* () {
    if (answer === undefined) {
      yield* remark(`To go on with this run: muster swarm restore ${id}`)
      return yield* exitWith(exitCode)
    }
    yield* Effect.forEach(answer.notes, remark)
    const reply: Reply = { text: answer.text, outcome: "completed", denials: answer.denials }
    yield* show(flags, Answered, { id, folder, reply }, () => safe(answer.text))
  })

export const restore = withSwarms(function* (run: string | undefined, flags: RestoreFlags) {
  yield* finish(flags, yield* restoreSwarm(run, yield* runOptions(flags)))
})

export const start = withSwarms(function* (given: string | undefined, flags: StartFlags) {
  const { sessionId, rootDir, worktree } = flags
  if (sessionId !== undefined) return yield* finish(flags, yield* restoreSwarm(sessionId, yield* runOptions(flags)))
  const file = yield* oneFile(given, flags)
  yield* finish(flags, yield* startSwarm({ file, rootDir, worktree, ...(yield* runOptions(flags)) }))
})
