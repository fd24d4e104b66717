import { stripVTControlCharacters } from "node:util"
import {
  explain,
  type FileStat,
  fullName,
  type MergeProgress,
  type MergeResult,
  type Worker,
  type WorkerChanges,
} from "@muster/contracts"
import { Effect, Schedule } from "effect"
import { CLEAR_LINE } from "./progress.ts"
import { colour, oneLine, plural, safe, table } from "./text.ts"
import { stateOf } from "./workers.ts"

const OUTPUT_LINES = 30
const NAMES_SHOWN = 3

const headline = ({ worker, status, into, commit }: MergeResult, isSync: boolean): string => {
  const at = commit === null ? "" : ` (${commit.slice(0, 7)})`
  if (status === "merged") return isSync ? `Merged ${into} into ${worker}${at}.` : `Merged ${worker} into ${into}${at}.`
  if (status !== "nothing") return `${worker} was not ${isSync ? "synced" : "merged"} (${status}).`
  if (isSync) return `${worker} has all of ${into} already.`
  return commit === null ? "Nothing to merge." : `${into} has the work of ${worker} already${at}.`
}

export const isSuccess = ({ status }: MergeResult): boolean => status === "merged" || status === "nothing"

export const mergeInWords = (result: MergeResult, isSync: boolean): string => {
  const { status, reason, advice, output, conflicts } = result
  const details = [
    ...explain({ message: reason ?? "", advice })
      .split("\n")
      .filter(Boolean),
    ...(conflicts.length > NAMES_SHOWN ? conflicts.map((file) => `  ${file}`) : []),
    ...(status === "check-failed" && output ? output.trimEnd().split(/\r?\n/).slice(-OUTPUT_LINES) : []).map(
      (line) => `| ${plain(line)}`,
    ),
  ]
  const paint = isSuccess(result) ? colour.green : colour.red
  return [paint(oneLine(headline(result, isSync))), ...details.map((line) => `  ${safe(line)}`)].join("\n")
}

/** A line of a check's output as its terminal would have left it, without the colours. */
const plain = (line: string): string => stripVTControlCharacters(line).split("\r").findLast(Boolean) ?? ""

/** On a terminal, one line with the step's age, and its name or the check's last words. Elsewhere, a line now and then. */
export const withMergeProgress = <A, E, R>(
  work: (onProgress: (progress: MergeProgress) => Effect.Effect<void>) => Effect.Effect<A, E, R>,
): Effect.Effect<A, E, R> =>
  Effect.suspend(() => {
    const { stderr } = process
    let now: { readonly worker: string; readonly since: number; words: string } | undefined
    const draw = (): void => {
      if (now === undefined) return
      const seconds = Math.round((performance.now() - now.since) / 1000)
      const line = `${now.worker}${seconds > 0 ? ` (${seconds} s)` : ""}: ${now.words}`
      stderr.write(
        stderr.isTTY ? `${CLEAR_LINE}${oneLine(line, (stderr.columns || 80) - 1)}` : `${oneLine(line, 200)}\n`,
      )
    }
    const onProgress = ({ worker, step, text }: MergeProgress): Effect.Effect<void> =>
      Effect.sync(() => {
        if (step !== "output") now = { worker, since: performance.now(), words: text }
        else if (now !== undefined) now.words = plain(text.trimEnd().split("\n").at(-1) ?? "") || now.words
        if (step !== "output" && ((step !== "building" && step !== "closing") || stderr.isTTY)) draw()
      })
    const ticks = Effect.schedule(Effect.sync(draw), Schedule.spaced(stderr.isTTY ? "200 millis" : "10 seconds"))
    return Effect.raceFirst(work(onProgress), Effect.zipRight(ticks, Effect.never)).pipe(
      Effect.ensuring(Effect.sync(() => stderr.isTTY && now !== undefined && stderr.write(CLEAR_LINE))),
    )
  })

const size = (added: number, removed: number): string => `${colour.green(`+${added}`)} ${colour.red(`-${removed}`)}`

export const fileTable = (files: ReadonlyArray<FileStat>): string =>
  files.length === 0
    ? "No changes."
    : table(
        [plural(files.length, "file").toUpperCase(), "LINES"],
        files.map(({ path, added, removed }) => [oneLine(path), added === null ? "binary" : size(added, removed ?? 0)]),
      )

const some = (names: ReadonlyArray<string>): string =>
  oneLine(names.slice(0, NAMES_SHOWN).join(", "), 40) +
  (names.length > NAMES_SHOWN ? ` +${names.length - NAMES_SHOWN}` : "")

export const changesTable = (workers: ReadonlyArray<Worker & { readonly changes: WorkerChanges | null }>): string =>
  table(
    ["NAME", "STATE", "INTO", "FILES", "LINES", "AHEAD", "BEHIND", "UNCOMMITTED", "CONFLICTS", "OVERLAPS"],
    workers.map(({ changes, ...worker }) => [
      colour.bold(oneLine(fullName(worker))),
      stateOf(worker),
      ...(changes === null
        ? ["-"]
        : [
            oneLine(changes.into, 24),
            String(changes.files),
            size(changes.added, changes.removed),
            String(changes.ahead),
            String(changes.behind),
            changes.dirty ? colour.yellow("yes") : "",
            changes.conflicts.length > 0 ? colour.red(some(changes.conflicts)) : "",
            some(changes.overlaps),
          ]),
    ]),
  )

const painted = (line: string): string => {
  if (/^(diff |\+\+\+ |--- )/.test(line)) return colour.bold(line)
  return line.startsWith("+")
    ? colour.green(line)
    : line.startsWith("-")
      ? colour.red(line)
      : line.startsWith("@@")
        ? colour.cyan(line)
        : line
}

export const paintedDiff = (diff: string): string => safe(diff).split("\n").map(painted).join("\n") || "No changes."

/** Into a pipe it goes unaltered, so that `git apply` takes it. */
export const diffText = (diff: string): string => (process.stdout.isTTY ? paintedDiff(diff) : diff).replace(/\n$/, "")
