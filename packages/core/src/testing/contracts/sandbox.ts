import type { FileSystem } from "@effect/platform"
import { Effect } from "effect"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { ProcessTracker, WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import { Sandbox } from "../../system/Sandbox.ts"
import { SANDBOX_VARIABLE } from "../../system/sandboxWords.ts"
import { type ContractCase, expectEqual } from "./case.ts"
import { eventually, probe, PROBE_ENV, scratch, textOf } from "./probes.ts"

type Services = FileSystem.FileSystem | ProcessLauncher | ProcessTracker | Sandbox

/** What a contained program keeps of an ordinary one, with a network and without. It needs a clock that runs. */
export const sandboxContract: ReadonlyArray<ContractCase<Services>> = [[], ["example.com"]].flatMap((hosts) => {
  const how = hosts.length === 0 ? "with no host" : "with a host"
  const contained = Effect.fnUntraced(function* (cwd: string, argv: ReadonlyArray<string>) {
    const env = { ...PROBE_ENV, VALUE: "a $value", [WORKER_VARIABLE]: cwd }
    const confinement = { write: [cwd], read: [], hidden: [], hosts, folders: [], workspace: yield* scratch }
    return yield* (yield* Sandbox).contain({ argv, cwd, env }, confinement)
  })
  const started = Effect.fnUntraced(function* (cwd: string) {
    const program = yield* contained(cwd, probe("reporter", `${cwd}/report`, "two words"))
    const running = yield* (yield* ProcessLauncher).start(program, () => {})
    return { ...running, program, report: yield* eventually(textOf(`${cwd}/report`), Boolean) }
  })
  return [
    {
      name: `passes on the streams and the exit code, ${how}`,
      run: Effect.gen(function* () {
        yield* expectEqual(yield* (yield* Sandbox).obstacle, undefined)
        const output = yield* (yield* ProcessLauncher).run(yield* contained(yield* scratch, probe("failer", "no")), "é")
        yield* expectEqual(output, { exitCode: 3, stdout: "é", stderr: "no" })
      }).pipe(Effect.scoped),
    },
    {
      name: `runs in its directory, with its variables and arguments, and writes there, ${how}`,
      run: Effect.gen(function* () {
        const cwd = yield* scratch
        const { report, program } = yield* started(cwd)
        yield* expectEqual(report, `${cwd}|a $value|${cwd}/report|two words|`)
        yield* expectEqual(program.env[SANDBOX_VARIABLE], "1")
      }).pipe(Effect.scoped),
    },
    {
      name: `ends at an interrupt, and leaves no process, ${how}`,
      run: Effect.gen(function* () {
        const [cwd, tracker] = [yield* scratch, yield* ProcessTracker]
        const { identity, exitCode } = yield* started(cwd)
        yield* tracker.interrupt(identity)
        yield* expectEqual(yield* exitCode, 130)
        yield* eventually(tracker.owned({ workerId: cwd, roots: [] }), ({ length }) => length === 0)
      }).pipe(Effect.scoped),
    },
  ]
})
