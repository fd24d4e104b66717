import { WorkerId, type WorkerRecord } from "@muster/contracts"
import { Array, Effect, Either } from "effect"
import { newRecord } from "../../registry/record.ts"
import { type RecoverableEvent, SessionRegistry } from "../../registry/SessionRegistry.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"

// Far ahead, so that no clock makes the closed workers old enough to be forgotten.
const TIME = "2200-01-01T00:00:00.000Z"

const worker = (id: string, name: string, more: Partial<WorkerRecord> = {}): WorkerRecord =>
  newRecord({ session_id: WorkerId.make(id), name, created_at: TIME, worker_state: "idle", ...more })

const put = (...records: ReadonlyArray<WorkerRecord>): Effect.Effect<unknown, unknown, SessionRegistry> =>
  Effect.flatMap(SessionRegistry, (registry) =>
    registry.update(() => Effect.succeed(records.map((record) => ({ type: "worker_updated", record })))),
  )

const old = (type: string, id: string, data: RecoverableEvent["data"] = {}): RecoverableEvent => ({
  ts: TIME,
  type,
  worker_id: id,
  data,
})

/** What every `SessionRegistry` must do. */
export const sessionRegistryContract: ReadonlyArray<ContractCase<SessionRegistry>> = [
  {
    name: "lists each worker's last record, oldest worker first",
    run: Effect.gen(function* () {
      const [ada, bo] = [worker("aa", "ada"), worker("bb", "bo", { created_at: "2199-01-01T00:00:00.000Z" })]
      const noted = { ...ada, coordinator_annotation: "cart" }
      yield* put(ada, bo)
      yield* put(noted)
      yield* expectEqual(yield* (yield* SessionRegistry).list, [bo, noted])
    }),
  },
  {
    name: "resolves an id, a name, a terminal id and a unique prefix, open workers first and failed spawns last",
    run: Effect.gen(function* () {
      const registry = yield* SessionRegistry
      yield* put(
        worker("ab01", "ada", { terminal_id: "tmux:%3" }),
        worker("ab02", "ada", { terminal_id: "tmux:%3", worker_state: "closed" }),
        worker("cd03", "cleo", { worker_state: "closed" }),
        worker("cd04", "cleo", { worker_state: "closed", abandoned: true }),
      )
      const found = yield* Effect.forEach(["ada", "tmux:%3", "%3", "ab", "ab02", "cleo"], registry.resolve)
      yield* expectEqual<ReadonlyArray<string>>(
        found.map(({ session_id }) => session_id),
        ["ab01", "ab01", "ab01", "ab01", "ab02", "cd03"],
      )
    }),
  },
  {
    name: "refuses an empty name and a shared prefix, and suggests the nearest name",
    run: Effect.gen(function* () {
      const registry = yield* SessionRegistry
      yield* put(worker("ab01", "ada"), worker("ab02", "cleo"))
      for (const [ref, words] of [
        ["", "No worker"],
        ["ab", "ab01 (ada), ab02 (cleo)"],
        ["celo", 'Did you mean "cleo"?'],
      ] as const) {
        const { message } = yield* Effect.flip(registry.resolve(ref))
        yield* expectTrue(message.includes(words), `"${words}" in "${message}"`)
      }
    }),
  },
  {
    name: "lets exactly one of many racing updates take a name",
    run: Effect.gen(function* () {
      const registry = yield* SessionRegistry
      const claim = (number: number): Effect.Effect<unknown, unknown> =>
        registry.update((records) =>
          records.some(({ name }) => name === "ada")
            ? Effect.fail("taken")
            : Effect.succeed([{ type: "worker_started", record: worker(`a${number}`, "ada") }]),
        )
      const results = yield* Effect.all(Array.makeBy(8, claim), { concurrency: "unbounded", mode: "either" })
      yield* expectEqual([results.filter(Either.isRight).length, (yield* registry.list).length], [1, 1])
    }),
  },
  {
    name: "recovers unknown workers once, keeps known ones as they are, and keeps names unique",
    run: Effect.gen(function* () {
      const registry = yield* SessionRegistry
      yield* put(worker("aa", "ada"))
      const events = [
        old("worker_closed", "aa"),
        old("worker_started", "bb", { name: "ada" }),
        old("worker_closed", "cc"),
      ]
      const counts = Effect.map(registry.recoverFromEvents(null, events), ({ timestamp, ...rest }) => rest)
      yield* expectEqual(yield* counts, { added: 2, skipped: 1, closed: 1 })
      yield* expectEqual(yield* counts, { added: 0, skipped: 3, closed: 0 })
      yield* expectEqual(
        (yield* registry.list).map(({ name, worker_state }) => `${name} ${worker_state}`),
        ["ada idle", "ada-2 stopped", "cc closed"],
      )
    }),
  },
]
