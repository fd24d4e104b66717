import type { Advice, Proposal, Trial } from "@muster/contracts"
import { Effect } from "effect"
import { Branches, type CheckResult, type Report } from "../merging/Branches.ts"
import { takeSlot } from "../merging/line/checks.ts"
import { mergesFolder } from "../merging/receipts.ts"
import { WITHOUT_SANDBOX } from "../sandbox/contain.ts"
import { refusedIn, withAdvice } from "../sandbox/refusals.ts"
import { someOf } from "../someOf.ts"
import { FileReader } from "../system/FileReader.ts"
import { makePrivateFolder } from "../system/privateFiles.ts"
import { Sandbox } from "../system/Sandbox.ts"
import { changedFiles } from "../worktrees/files.ts"
import { branchAt } from "../worktrees/git.ts"
import { INCLUDE_FILE, includedFiles } from "../worktrees/included.ts"
import { headOf, ignoredIn } from "./proposal.ts"

const LINES_KEPT = 20
/** The shell's exit code for a command that it doesn't find. */
const NOT_FOUND = 127
/** What a set-up makes. A copy is no cure for the lack of it. */
const INSTALLED = /(^|\/)(node_modules|\.?venv|target)\/$/
/** An ignored file that the output doesn't name is tried only if it could be one of settings. */
const UNNAMED = { bytes: 1_000_000, count: 100 }

const setting = (key: string, value: string, to: string): ReadonlyArray<Advice> => [
  { action: "config set", args: [`worktrees.${key}`, value], to },
]

const runOnce = Effect.fnUntraced(function* (commit: string, proposal: Proposal, report: Report) {
  const { setup, check, include } = proposal
  const repo = yield* (yield* Branches).repo(proposal.repo)
  yield* makePrivateFolder(yield* mergesFolder)
  const port = yield* takeSlot(repo.root)
  const saved = new Set(yield* includedFiles(proposal.repo, proposal.repo))
  const furnishing = { setup: setup === null ? [] : [setup], include: include.filter((file) => !saved.has(file)) }
  return yield* (yield* repo.scratch(commit, proposal.sandbox)).check(
    commit,
    check === null ? [] : [check],
    port,
    report,
    furnishing,
  )
}, Effect.scoped)

/** The ignored files with which it passes: those that the failure names, or else all the small ones. */
const curedBy = Effect.fnUntraced(function* (commit: string, proposal: Proposal, output: string, report: Report) {
  const { repo, include } = proposal
  const { stat } = yield* FileReader
  const lacking = (yield* ignoredIn(repo)).filter((entry) => !include.includes(entry) && !INSTALLED.test(entry))
  const named = lacking.filter((entry) => output.includes(/[^/]+\/?$/.exec(entry)?.[0] ?? entry))
  const small = yield* Effect.filter(lacking, (entry) =>
    Effect.map(stat(`${repo}/${entry}`), (info) => info?.kind === "file" && info.size <= UNNAMED.bytes),
  )
  const all = [...new Set([...named, ...small.slice(0, UNNAMED.count)])]
  for (const files of all.length > named.length ? [named, all] : [named]) {
    if (files.length === 0) continue
    yield* report("checking", `Trying again with the ignored ${someOf(files)}`)
    const again = yield* runOnce(commit, { ...proposal, include: [...include, ...files] }, report)
    if (again.failure === undefined) return files
  }
  return undefined
})

const explain = Effect.fnUntraced(function* (
  dir: string,
  { repo, sandbox }: Proposal,
  { failure, exit, output }: CheckResult,
  findCure: ReturnType<typeof curedBy>,
) {
  const key = exit?.of === "set-up" ? "setup" : "check"
  const another = setting(key, "COMMAND", "name another")
  const because = (cause: Trial["cause"], words: string, advice?: ReadonlyArray<Advice>): Omit<Trial, "output"> => ({
    passed: false,
    cause,
    message: `${failure} ${words}`.trim(),
    advice,
  })
  const refused = sandbox ? yield* withAdvice(repo, refusedIn(output)) : []
  if (refused.length > 0) {
    const ways = refused.flatMap(({ advice = [] }) => advice).slice(0, 1)
    return because("refused", `The sandbox refused it ${someOf(refused.map(({ what }) => what))}.`, ways)
  }
  if (exit?.code === undefined) return because("timeout", "", setting("timeout_minutes", "MINUTES", "allow more time"))
  const files = yield* findCure
  if (files !== undefined) {
    const which = files.length === 1 ? "it" : "those that it needs"
    const remedy = `If agents may read ${which}, name ${files.length === 1 ? "it" : "them"} in ${INCLUDE_FILE}.`
    return because("ignored", `It passes with ${someOf(files)}, which git ignores and worktrees lack. ${remedy}`)
  }
  if (exit.code === NOT_FOUND) return because("program", "A program that it runs isn't installed.", another)
  const { uncommitted, untracked } = yield* Effect.orElseSucceed(changedFiles(dir), () => ({
    uncommitted: [],
    untracked: [],
  }))
  const unseen = [...uncommitted, ...untracked].filter((file) => file !== INCLUDE_FILE)
  const without = unseen.length === 0 ? "" : ` It ran without your uncommitted changes (${someOf(unseen)}).`
  if (key === "setup") return because("setup", `No task can start until it works.${without}`, another)
  const target = (yield* branchAt(dir)) ?? "this commit"
  return because("red", `It fails on ${target} by itself, and nothing merges until it passes.${without}`, another)
})

export const trial = Effect.fnUntraced(function* (dir: string, proposal: Proposal, report: Report = () => Effect.void) {
  const commit = yield* headOf(dir)
  const obstacle = proposal.sandbox ? yield* (yield* Sandbox).obstacle : undefined
  if (obstacle !== undefined)
    return { passed: false, cause: "sandbox", message: obstacle, advice: WITHOUT_SANDBOX, output: "" } satisfies Trial
  const result = yield* runOnce(commit, proposal, report)
  if (result.failure !== undefined) {
    const verdict = yield* explain(dir, proposal, result, curedBy(commit, proposal, result.output, report))
    return { ...verdict, output: result.output.trimEnd().split("\n").slice(-LINES_KEPT).join("\n") } satisfies Trial
  }
  if (proposal.check !== null)
    return { passed: true, cause: null, message: "It passes in a fresh worktree.", output: "" } satisfies Trial
  return {
    passed: false,
    cause: "unchecked",
    message: "The committed files at the repository's top don't tell how it is tested.",
    advice: setting("check", "COMMAND", "say how"),
    output: "",
  } satisfies Trial
})
