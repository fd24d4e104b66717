import { ProcessError } from "@muster/contracts"
import type { Environment, ProcessInfo } from "@muster/core"
import { bounded } from "@muster/core/system/patience"
import { ProcessTable } from "@muster/core/system/ProcessTable"
import { elapsedMs } from "@muster/core/time"
import { Effect, Layer } from "effect"
import { runProgram, sendSignal } from "./children.ts"
import { type GroupMember, withHiddenValues } from "./hiddenValues.ts"
import { parseEnvironment } from "./procTable.ts"

/** One `ps` answers for all the workers of a listing. */
const LISTING_LIFE_MS = 100
/** `lsof` can hang on a network volume that has gone. */
const PATIENCE = "20 seconds"
const ROW = /^ *(\d+) +(\d+) +([^Z\s]\S*) +(\w+ \w+ +\d+ [\d:]+ \d+) +(\S+) +(.*)$/gm

/** `MINUTES:SS.cc`, or `HH:MM:SS`. */
const millisecondsOf = (time: string): number =>
  time.split(":").reduce((sum, part) => sum * 60 + parseFloat(part), 0) * 1000

/**
 * macOS, through `ps`, `lsof` and `sysctl` in `searchPath`. It has not run on a Mac. `ps` joins words with spaces, so
 * an argument with a space in it reads as two, and start times are whole seconds.
 */
export const layerPsTable = (searchPath: string = "/bin:/usr/bin:/usr/sbin"): Layer.Layer<ProcessTable> =>
  Layer.effect(
    ProcessTable,
    Effect.gen(function* () {
      // The locale and zone fix how a start time is spelled.
      const env = { PATH: searchPath, LC_TIME: "C", LC_CTYPE: "UTF-8", TZ: "UTC" }
      const ask = (...argv: ReadonlyArray<string>): Effect.Effect<string, ProcessError> =>
        Effect.flatMap(runProgram({ argv, cwd: "/", env }), ({ exitCode, stdout, stderr }) =>
          // Both ps and lsof exit 1 when nothing matches.
          exitCode === 0 || (exitCode === 1 && (argv[0] === "lsof" || stderr === ""))
            ? Effect.succeed(stdout)
            : new ProcessError({ message: `Can't list processes: ${argv[0]} exited ${exitCode}. ${stderr}`.trim() }),
        ).pipe(
          bounded(PATIENCE, (seconds) => new ProcessError({ message: `${argv[0]} gave no answer in ${seconds} s.` })),
        )
      const boot = yield* Effect.cached(Effect.map(ask("sysctl", "-n", "kern.bootsessionuuid"), (id) => id.trim()))

      const list = Effect.zipWith(
        ask("ps", "-Aww", "-o", "pid=,ppid=,state=,lstart=,time=,command="),
        boot,
        (text, boot) =>
          [...text.matchAll(ROW)].map(([, pid, parent, , started = "", time = "", command = ""]): ProcessInfo => ({
            identity: { pid: Number(pid), started, boot },
            parent: Number(parent),
            argv: command.split(" "),
            cpuMs: millisecondsOf(time),
            isArgvGuessed: true,
          })),
      )
      let recent: { readonly at: number; readonly all: ReadonlyArray<ProcessInfo> } | undefined
      const listAnew = Effect.zipWith(elapsedMs, list, (at, all) => (recent = { at, all }).all)

      const commands = (...options: ReadonlyArray<string>): Effect.Effect<Map<number, string>, ProcessError> =>
        Effect.map(
          ask("ps", ...options, "-ww", "-o", "pid=,command="),
          (text) => new Map([...text.matchAll(/^ *(\d+) (.*)$/gm)].map(([, pid, line = ""]) => [Number(pid), line])),
        )

      /** `-E` adds the environment to the command. Taking the command off keeps an argument from posing as a variable. */
      const environments = Effect.fnUntraced(function* (...which: ReadonlyArray<string>) {
        const bare = yield* commands(...which)
        const found = new Map<number, Environment>()
        for (const [pid, line] of yield* commands("-E", ...which)) {
          const command = bare.get(pid)
          if (command !== undefined && line.startsWith(`${command} `))
            found.set(pid, parseEnvironment(line.slice(command.length + 1).split(/ (?=[A-Za-z_][^\s=]*=)/)))
        }
        return found
      })

      const members = Effect.map(ask("ps", "-A", "-o", "pid=,ppid=,pgid="), (text) =>
        [...text.matchAll(/^ *(\d+) +(\d+) +(\d+)/gm)].map(([, pid, parent, group]): GroupMember => ({
          pid: Number(pid),
          parent: Number(parent),
          group: Number(group),
        })),
      )

      const identify = Effect.fnUntraced(function* (pid: number) {
        const findIn = (all: ReadonlyArray<ProcessInfo>): ProcessInfo["identity"] | undefined =>
          all.find(({ identity }) => identity.pid === pid)?.identity
        const now = yield* elapsedMs
        const known = recent && now - recent.at < LISTING_LIFE_MS ? findIn(recent.all) : undefined
        // A process that has only just started isn't in the recent listing.
        return known ?? findIn(yield* listAnew)
      })

      return ProcessTable.of({
        identify,
        list: listAnew,
        variable: (name) =>
          Effect.zipWith(members, environments("-A"), (all, shown) =>
            withHiddenValues(all, new Map([...shown].map(([pid, env]) => [pid, env[name]]))),
          ),
        inspect: Effect.fnUntraced(function* (pid) {
          const files = yield* ask("lsof", "-nPw", "-F", "fn", "-p", String(pid))
          const identity = yield* identify(pid)
          return {
            startedAt: identity && Date.parse(`${identity.started} UTC`),
            cwd: /^fcwd\nn(\/.*)$/m.exec(files)?.[1],
            env: (yield* environments("-p", String(pid))).get(pid) ?? {},
            openFiles: [...files.matchAll(/^f\d+\nn(\/.*)$/gm)].map(([, file = ""]) => file),
          }
        }),
        holders: Effect.forEach((path: string) =>
          Effect.map(ask("lsof", "-tw", "--", path), (text) => text.match(/\d+/g)?.map(Number) ?? []),
        ),
        signal: sendSignal,
      })
    }),
  )
