import { Effect, Option, Schedule, type Scope } from "effect"
import { Settings } from "../../settings/Settings.ts"
import { FileLock } from "../../system/FileLock.ts"
import { Host } from "../../system/Host.ts"
import { takeLock } from "../../system/patience.ts"
import { ProcessLauncher } from "../../system/ProcessLauncher.ts"
import { ProcessTracker, WORKER_VARIABLE } from "../../system/ProcessTracker.ts"
import { gitMark, withoutGitLocation } from "../../worktrees/git.ts"

/** What keeps a merge that is killed from doing harm: git finishes its step, and all else ends. */

/** Marks what the next merge ends, where it would wait for a git. */
export const commandMark = (path: string): string => `command:${path}`

/** A wait of this many checks, each at its limit, is for a merge that hangs. */
const LONGEST_QUEUE = 8
const ORPHANS_PATIENCE = "1 minute"

/** Marks the gits that `effect` runs. Without a terminal to name, gpg can't wait at one for a passphrase. */
export const atWorkIn = <A, E, R>(place: string, effect: Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Host> =>
  Effect.updateService(effect, Host, (host) => ({
    ...host,
    env: { ...host.env, [WORKER_VARIABLE]: gitMark(place), GPG_TTY: "" },
  }))

/** Takes the lock for a worktree or a repository, and lets the gits finish that a kill left at work there. */
export const acquireLock = Effect.fnUntraced(function* (path: string, place: string, onWait: Effect.Effect<void>) {
  const [locks, tracker] = [yield* FileLock, yield* ProcessTracker]
  if (!(yield* locks.tryAcquire(path))) {
    yield* onWait
    const minutes = LONGEST_QUEUE * (yield* Settings.current).worktrees.timeout_minutes
    yield* takeLock(path, `${minutes} minutes`)
  }
  // A daemon that git or a hook started carries the mark too, and is none of our business.
  // A contained git is behind Node and the program that contains it.
  const gits = Effect.map(tracker.owned({ workerId: gitMark(place), roots: [] }), (all) =>
    all.filter(
      ({ argv }) => (argv[0] === "git" || argv[2] === "git") && !/daemon|^gc$|^maintenance$/.test(argv[1] ?? ""),
    ),
  )
  const ended = Effect.repeat(gits, { schedule: Schedule.spaced("50 millis"), until: ({ length }) => length === 0 })
  if (Option.isNone(yield* Effect.timeoutOption(ended, ORPHANS_PATIENCE)))
    yield* tracker.terminate({ workerId: gitMark(place), roots: [] })
})

/** The script's `echo` fails once nobody reads it, which is when this process is gone. */
const UNTIL_ORPHANED = `trap '' PIPE; exec 2>/dev/null; while echo; do sleep 1; done`

/** Runs a shell script if this process dies before the scope closes. `$1` and so on are `args`. */
export const ifKilled = (
  place: string,
  script: string,
  args: ReadonlyArray<string>,
): Effect.Effect<void, never, Host | ProcessLauncher | Scope.Scope> =>
  Effect.gen(function* () {
    const env = { ...withoutGitLocation((yield* Host).env), [WORKER_VARIABLE]: `guard:${place}` }
    const program = { argv: ["/bin/sh", "-c", `${UNTIL_ORPHANED}; ${script}`, "muster", ...args], cwd: "/", env }
    yield* Effect.forkScoped(Effect.interruptible(Effect.ignoreLogged((yield* ProcessLauncher).run(program))))
  })
