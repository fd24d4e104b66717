import type { Backlog } from "@muster/contracts"
import { Tasks, type TasksError } from "@muster/core"
import { Effect, type Either, Schedule, Stream } from "effect"

const AFTER_A_FAILURE = "5 seconds"

/** The backlog at each change, or why it can't be read. A view of workers outlasts a database that is away. */
export const backlogs = (project?: string): Stream.Stream<Either.Either<Backlog, TasksError>, never, Tasks> =>
  Stream.unwrap(Effect.map(Tasks, ({ watch }) => watch({ project }))).pipe(
    Stream.either,
    Stream.repeat(Schedule.spaced(AFTER_A_FAILURE)),
  )
