import { explain, type Task } from "@muster/contracts"
import { Tasks } from "@muster/core"
import { Effect, Logger } from "effect"
import { OVERRIDES_VARIABLE } from "../control.ts"
import { layerBacklog } from "./backlog.ts"

/** One line, with nothing in it that a terminal would act on. */
const log = (text: string): void =>
  void process.stderr.write(`${new Date().toISOString()} ${text.replace(/[\p{Cc}\p{Cf}]+/gu, " ")}\n`)

const onChange = ({ name, state, error, detail, advice }: Task): Effect.Effect<void> =>
  Effect.log(`${name} ${state} ${explain({ message: error ?? detail ?? "", advice })}`.trim())

/** Runs the backlog for `Tasks.start`, with the settings of the host that started this process. */
export const runDetached = (options: string): Promise<void> =>
  Effect.flatMap(Tasks, ({ run }) => run({ ...JSON.parse(options), onChange })).pipe(
    Effect.match({
      onSuccess: ({ ended }) => log(`The run has ended (${ended}).`),
      onFailure: (error) => {
        log(explain(error))
        process.exitCode = 1
      },
    }),
    Effect.provide(layerBacklog({ overrides: JSON.parse(process.env[OVERRIDES_VARIABLE] ?? "{}") })),
    Effect.provide(
      Logger.replace(
        Logger.defaultLogger,
        Logger.make(({ message }) => log([message].flat().join(" "))),
      ),
    ),
    Effect.runPromise,
  )
