import { FileSystem } from "@effect/platform"
import { ProcessError } from "@muster/contracts"
import { Cause, Effect, FiberSet, Layer, Mailbox } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { LocalHttp } from "../system/LocalHttp.ts"
import { makePrivateFolder, writePrivate } from "../system/privateFiles.ts"
import { dependencies } from "../tracing.ts"
import { relayFilesIn } from "../workers/runtimes/protocol/files.ts"
import { Relay } from "../workers/runtimes/protocol/Relay.ts"
import { RelayProgram } from "../workers/runtimes/protocol/RelayProgram.ts"
import { lastWords } from "../workers/runtimes/WorkerRuntime.ts"
import { MemoryMachine, type MemoryProcess } from "./MemoryMachine.ts"
import { appendingTo } from "./processes.ts"

const PROGRAM = "/usr/bin/muster-relay"
const GRACE = "2 seconds"

type Needs = MemoryMachine | FileSystem.FileSystem | FileReader

/** The real `Relay`, whose surroundings are the in-memory machine. What it asks of them is done in order. */
const runRelay = Effect.fnUntraced(function* (self: MemoryProcess) {
  const [machine, fs, reader] = [yield* MemoryMachine, yield* FileSystem.FileSystem, yield* FileReader]
  const files = relayFilesIn(self.argv[1] ?? "")
  const [input, work] = [yield* Mailbox.make<string>(), yield* Mailbox.make<Effect.Effect<unknown, unknown, Needs>>()]
  const queue = (act: Effect.Effect<unknown, unknown, Needs>): void => void work.unsafeOffer(act)
  const fork = yield* FiberSet.makeRuntime()
  const clock = yield* Effect.clock
  const [job, status] = yield* Effect.forEach([files.job, files.status], (path) =>
    Effect.map(fs.readFileString(path), JSON.parse),
  )

  let unfinished = ""
  const receive = (text: string): void => {
    const lines = (unfinished + text).split("\n")
    unfinished = lines.pop() ?? ""
    for (const line of lines) relay.receive(line)
  }
  const stdout = (text: string): Effect.Effect<void> => Effect.sync(() => queue(Effect.sync(() => receive(text))))
  const agent = yield* Effect.acquireRelease(
    machine.start(
      { argv: job.argv, cwd: self.cwd, env: self.env },
      { parent: self, lines: Mailbox.toStream(input), stdout },
    ),
    (agent) => machine.signal(agent, "SIGKILL"),
  )
  agent.openFiles.add(files.stderr)
  const relay: Relay = new Relay(job, status, {
    write: (line) => input.unsafeOffer(line),
    save: (status) => queue(writePrivate(files.status, JSON.stringify(status))),
    create: (folder, session) => {
      queue(makePrivateFolder(folder))
      return `${folder}/${encodeURIComponent(session)}.jsonl`
    },
    append: (path, line) => queue(appendingTo(fs, path)(`${line}\n`)),
    stop: (gently) =>
      fork(Effect.andThen(input.end, Effect.delay(machine.signal(agent, "SIGKILL"), gently ? GRACE : 0))),
    now: () => clock.unsafeCurrentTimeMillis(),
    after: (ms, then) => {
      const timer = fork(Effect.delay(Effect.sync(then), ms))
      return () => timer.unsafeInterruptAsFork(timer.id())
    },
  })

  const taken = new Set<string>()
  const takeOrders = Effect.gen(function* () {
    for (const name of (yield* reader.list(files.orders)).map(({ name }) => name).sort()) {
      const path = `${files.orders}/${name}`
      if (taken.has(path) || !name.endsWith(".json") || !relay.take(JSON.parse(yield* fs.readFileString(path))))
        continue
      taken.add(path)
      queue(Effect.map(fs.remove(path), () => taken.delete(path)))
    }
  })
  yield* reader.watch([files.orders], () => queue(takeOrders))
  queue(takeOrders)

  const exited = Effect.fnUntraced(function* (code: number) {
    relay.exited(
      agent.endedBy ? `was ended by ${agent.endedBy}` : `exited with code ${code}`,
      yield* lastWords(files.stderr),
    )
    yield* work.end
  })
  fork(Effect.map(agent.exitCode, (code) => queue(exited(code))))
  return yield* work.take.pipe(
    Effect.flatten,
    Effect.forever,
    Effect.catchIf(Cause.isNoSuchElementException, () => Effect.succeed(0)),
  )
})

/** Installs a relay on the in-memory machine. No agent there has a server. */
export const layerRelayMemory: Layer.Layer<RelayProgram | LocalHttp, never, Needs> = Layer.merge(
  Layer.effect(
    RelayProgram,
    Effect.gen(function* () {
      const context = yield* dependencies<Needs>()
      yield* (yield* MemoryMachine).install("muster-relay", (self) => Effect.provide(runRelay(self), context))
      return [PROGRAM]
    }),
  ),
  Layer.succeed(LocalHttp, {
    reserve: Effect.succeed({ port: 4096, password: "memory" }),
    request: ({ port }) => new ProcessError({ message: `nothing listens on port ${port}` }),
  }),
)
