import { FileSystem } from "@effect/platform"
import type { MergeResult } from "@muster/contracts"
import { Effect } from "effect"
import { type MergeOptions, Merging } from "../../merging/Merging.ts"
import { Host } from "../../system/Host.ts"
import { Workers } from "../../workers/Workers.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"
import { textOf } from "./probes.ts"

/** What a person does with git, such as the functions of `MemoryGit`. */
export interface GitHand<R = never> {
  /** Commits every file of the checkout at `dir`. */
  readonly commit: (dir: string, message: string) => Effect.Effect<string, unknown, R>
  /** Points a branch at the checkout's commit. `origin/NAME` is the remote's. */
  readonly branch: (dir: string, name: string) => Effect.Effect<void, unknown, R>
  /** Newest first, and empty if there is no such branch. */
  readonly log: (
    dir: string,
    branch: string,
  ) => Effect.Effect<ReadonlyArray<{ readonly id: string; readonly message: string }>, unknown, R>
}

const { exists, writeFileString } = Effect.serviceFunctions(FileSystem.FileSystem)
const merging = Effect.serviceFunctions(Merging)
const workers = Effect.serviceFunctions(Workers)
const repo = Effect.map(Host, ({ cwd }) => cwd)

const only = Effect.flatMap((results: ReadonlyArray<MergeResult>) => Effect.fromNullable(results[0]))
const merge = (name: string, options?: MergeOptions): Effect.Effect<MergeResult, unknown, Merging> =>
  only(merging.merge([name], options))

/**
 * What every `Merging` must do. The host's directory is a repository on `main`, with `src/app.txt` committed as `one\n`
 * and a remote. The check `cat FILE…` must print those files of its directory, and fail if one is missing.
 */
export const mergingContract = <R = never>(
  git: GitHand<R>,
): ReadonlyArray<ContractCase<Merging | Workers | FileSystem.FileSystem | Host | R>> => {
  const put = Effect.fnUntraced(function* (dir: string, file: string, text: string = `${file}\n`) {
    yield* writeFileString(`${dir}/${file}`, text)
    return yield* git.commit(dir, `Write ${file}`)
  })
  /** A worker that has committed these files. Gives its worktree. */
  const hire = Effect.fnUntraced(function* (name: string, ...files: ReadonlyArray<string>) {
    const { cwd } = (yield* workers.spawn({ name, headless: true, note: `The task of ${name}` })).worker
    for (const file of files) yield* put(cwd, file, `${name}\n`)
    return cwd
  })
  const logOf = (branch: string): Effect.Effect<ReadonlyArray<{ id: string; message: string }>, unknown, Host | R> =>
    Effect.flatMap(repo, (dir) => git.log(dir, branch))
  const tipOf = (branch: string): Effect.Effect<string | null, unknown, Host | R> =>
    Effect.map(logOf(branch), ([tip]) => tip?.id ?? null)

  return [
    ...(
      [
        ["merge", "Merge branch 'ada' into main", 5],
        ["squash", "The task of ada", 3],
        ["rebase", "Write b.txt", 4],
      ] as const
    ).map(([strategy, message, commits]) => ({
      name: `${strategy} checks the merged result, moves the target once, and leaves no worker, worktree or branch`,
      run: Effect.gen(function* () {
        const [main, dir] = [yield* repo, yield* hire("ada", "a.txt", "b.txt")]
        const base = yield* put(main, "mine.txt")
        yield* writeFileString(`${main}/src/app.txt`, "edited\n")
        const options = { strategy, check: "cat a.txt mine.txt", key: "k" }
        const result = yield* merge("ada", options)
        const log = yield* logOf("main")
        const commit = log[0]?.id ?? ""
        const rest = { worker: "ada", into: "main", commit, base, conflicts: [], reason: null }
        yield* expectEqual(result, { ...rest, status: "merged", output: "ada\nmine.txt\n" })
        yield* expectEqual([log[0]?.message, log.length], [message, commits])
        yield* expectEqual(
          [yield* textOf(`${main}/b.txt`), yield* textOf(`${main}/src/app.txt`)],
          ["ada\n", "edited\n"],
        )
        yield* expectEqual(
          [(yield* workers.get("ada")).state, yield* exists(dir), yield* tipOf("ada")],
          ["closed", false, null],
        )
        yield* expectEqual(yield* merge("ada", options), { ...rest, status: "merged", output: null })
        yield* expectEqual(yield* merge("ada"), { ...rest, status: "nothing", output: null })
        yield* expectEqual(
          [yield* merging.landed("ada"), yield* tipOf("main")],
          [{ into: "main", commit, base }, commit],
        )
      }),
    })),
    {
      name: "a conflict, a failed check, a guard and the person's own edit each leave everything as it was",
      run: Effect.gen(function* () {
        const [main, dir] = [yield* repo, yield* hire("ada", "src/app.txt")]
        yield* hire("bob", "b.txt")
        const tip = yield* put(main, "src/app.txt")
        const { status, conflicts } = yield* merge("ada")
        yield* expectEqual(
          [status, conflicts, yield* textOf(`${dir}/src/app.txt`)],
          ["conflict", ["src/app.txt"], "ada\n"],
        )
        yield* expectEqual((yield* merge("bob", { check: "cat missing.txt" })).status, "check-failed")
        const guarded = yield* merge("bob", { guard: () => Effect.fail({ message: "Not now." }) })
        yield* expectEqual([guarded.status, guarded.reason], ["blocked", "Not now."])
        yield* writeFileString(`${main}/b.txt`, "mine\n")
        const blocked = yield* merge("bob")
        yield* expectEqual([blocked.status, blocked.reason?.includes("b.txt")], ["blocked", true])
        yield* expectEqual([yield* tipOf("main"), yield* textOf(`${main}/b.txt`)], [tip, "mine\n"])
        yield* expectEqual([(yield* workers.get("bob")).state, yield* merging.landed("bob")], ["idle", null])
      }),
    },
    {
      name: "uncommitted work blocks a merge until it is committed, under the worker's task",
      run: Effect.gen(function* () {
        const dir = yield* hire("ada")
        yield* expectEqual([(yield* merge("ada")).status, yield* merging.commit("ada")], ["nothing", null])
        yield* writeFileString(`${dir}/a.txt`, "a\n")
        const { status, reason } = yield* merge("ada")
        yield* expectEqual([status, reason?.includes("a.txt")], ["blocked", true])
        const tip = yield* merging.commit("ada")
        yield* expectEqual([(yield* logOf("ada"))[0]?.message, yield* tipOf("ada")], ["The task of ada", tip])
        yield* writeFileString(`${dir}/b.txt`, "b\n")
        yield* expectEqual((yield* merge("ada", { commit: true, keep: true })).status, "merged")
        yield* expectEqual([yield* textOf(`${yield* repo}/b.txt`), (yield* workers.get("ada")).state], ["b\n", "idle"])
      }),
    },
    {
      name: "conflict markers are never merged, committed or not",
      run: Effect.gen(function* () {
        const dir = yield* hire("ada")
        yield* put(dir, "title.rst", "License\n=======\n")
        yield* writeFileString(`${dir}/src/app.txt`, "<<<<<<< HEAD\none\n=======\ntwo\n>>>>>>> main\n")
        for (const isCommitted of [false, true]) {
          if (isCommitted) yield* git.commit(dir, "Commit the markers")
          const { status, conflicts } = yield* merge("ada", { commit: true })
          yield* expectEqual([status, conflicts], ["conflict", ["src/app.txt"]])
        }
        yield* put(dir, "src/app.txt")
        yield* expectEqual((yield* merge("ada")).status, "merged")
      }),
    },
    {
      name: "merges at once, and a commit made during the check, are all on the target, each checked on what came before",
      run: Effect.gen(function* () {
        const [main, context] = [yield* repo, yield* Effect.context<FileSystem.FileSystem | R>()]
        const names = ["ada", "bob", "cy"]
        for (const name of names) yield* hire(name, `${name}.txt`)
        const guarded: Array<string> = []
        const guard = (commit: string): Effect.Effect<unknown> =>
          guarded.push(commit) > 1 ? Effect.void : Effect.orDie(Effect.provide(put(main, "mine.txt"), context))
        const results = yield* Effect.forEach(names, (name) => merge(name, { strategy: "squash", guard }), {
          concurrency: "unbounded",
        })
        yield* expectEqual(
          results.map(({ status }) => status),
          ["merged", "merged", "merged"],
        )
        const log = (yield* logOf("main")).toReversed()
        yield* expectEqual(
          [
            log[1]?.message,
            log
              .slice(2)
              .map(({ id }) => id)
              .sort(),
          ],
          ["Write mine.txt", results.map(({ commit }) => commit ?? "").sort()],
        )
        yield* expectEqual(
          log.slice(2).filter(({ id }) => !guarded.includes(id)),
          [],
        )
      }),
    },
    {
      name: "the target may be a branch that isn't checked out, or the remote's",
      run: Effect.gen(function* () {
        const main = yield* repo
        const start = yield* tipOf("main")
        for (const branch of ["next", "origin/main"]) yield* git.branch(main, branch)
        yield* hire("ada", "a.txt")
        const { commit } = yield* merge("ada", { into: "next" })
        yield* expectEqual([yield* tipOf("next"), yield* tipOf("main")], [commit, start])
        yield* expectEqual(yield* merging.landed("ada"), { into: "next", commit: commit ?? "", base: start })

        const other = yield* hire("other", "theirs.txt")
        yield* hire("bob", "b.txt")
        const guard = yield* git
          .branch(other, "origin/main")
          .pipe(Effect.orDie, Effect.provide(yield* Effect.context<R>()), Effect.once)
        const pushed = yield* merge("bob", { push: true, guard: () => guard })
        yield* expectEqual([yield* tipOf("origin/main"), yield* tipOf("main")], [pushed.commit, pushed.commit])
        yield* expectEqual([yield* exists(`${main}/theirs.txt`), yield* exists(`${main}/b.txt`)], [true, true])
      }),
    },
    {
      name: "bad input for one worker merges none",
      run: Effect.gen(function* () {
        const start = yield* tipOf("main")
        yield* hire("ada", "a.txt")
        yield* workers.spawn({ name: "plain", headless: true, worktree: false })
        const refusals = yield* Effect.forEach(
          [
            merging.merge(["ada", "nobody"]),
            merging.merge(["ada", "plain"]),
            merging.merge(["ada"], { into: "main~0" }),
          ],
          (attempt) => Effect.map(Effect.flip(attempt), ({ _tag }) => _tag),
        )
        yield* expectEqual(refusals, ["WorkerNotFoundError", "WorkerStateError", "InvalidInputError"])
        yield* expectEqual(yield* tipOf("main"), start)
      }),
    },
    {
      name: "sync brings the target in, and a conflict leaves the worktree clean",
      run: Effect.gen(function* () {
        const [main, dir] = [yield* repo, yield* hire("ada", "a.txt")]
        yield* hire("idle")
        yield* put(main, "mine.txt")
        const results = yield* merging.sync(["ada", "ada", "idle"])
        yield* expectEqual(
          results.map(({ status }) => status),
          ["merged", "nothing", "merged"],
        )
        yield* expectEqual([results[0]?.commit, yield* exists(`${dir}/mine.txt`)], [yield* tipOf("ada"), true])
        yield* expectEqual(yield* merging.landed("idle"), null)
        yield* put(main, "a.txt")
        const { status, conflicts } = yield* only(merging.sync(["ada"]))
        yield* expectEqual([status, conflicts, yield* textOf(`${dir}/a.txt`)], ["conflict", ["a.txt"], "ada\n"])
      }),
    },
    {
      name: "work that the person copied to the target has landed, and isn't merged again",
      run: Effect.gen(function* () {
        const main = yield* repo
        yield* hire("ada", "a.txt")
        const base = yield* put(main, "before.txt")
        const commit = yield* put(main, "a.txt", "ada\n")
        const tip = yield* put(main, "after.txt")
        yield* expectEqual(yield* merging.landed("ada"), { into: "main", commit, base })
        const result = yield* merge("ada")
        yield* expectEqual([result.status, result.commit, yield* tipOf("main")], ["nothing", commit, tip])
        // The next worker of that name gets the branch's name too.
        const { id } = yield* workers.get("ada")
        yield* hire("ada", "b.txt")
        yield* expectEqual([(yield* merge(id)).commit, yield* tipOf("main")], [commit, tip])
        yield* expectEqual(yield* merging.landed(id), { into: "main", commit, base })
      }),
    },
    {
      name: "changes give each worker's size, distance, conflicts and overlaps",
      run: Effect.gen(function* () {
        const [main, dir] = [yield* repo, yield* hire("ada", "src/app.txt", "a.txt")]
        const other = yield* hire("bob")
        yield* writeFileString(`${other}/a.txt`, "one\ntwo\n")
        yield* writeFileString(`${dir}/a.txt`, "1\n2\n3\n")
        yield* hire("cy", "c.txt")
        yield* put(main, "src/app.txt")
        const found = yield* merging.changes(yield* workers.list())
        const shared = { into: "main", behind: 1, dirty: true, conflicts: [] }
        yield* expectEqual(
          [...found.values()],
          [
            { ...shared, files: 2, added: 4, removed: 1, ahead: 2, conflicts: ["src/app.txt"], overlaps: ["bob"] },
            { ...shared, files: 1, added: 2, removed: 0, ahead: 0, overlaps: ["ada"] },
            { ...shared, files: 1, added: 1, removed: 0, ahead: 1, dirty: false, overlaps: [] },
          ],
        )
        const files = yield* merging.files("ada")
        yield* expectEqual(files, [
          { path: "a.txt", added: 3, removed: 0 },
          { path: "src/app.txt", added: 1, removed: 1 },
        ])
        yield* expectTrue(!(yield* exists(`${main}/a.txt`)), "the main checkout to be untouched")
        yield* writeFileString(`${other}/src/app.txt`, "not committed\n")
        const [, ofBob] = (yield* merging.changes(yield* workers.list())).values()
        yield* expectEqual([ofBob?.conflicts, ofBob?.ahead], [["src/app.txt"], 0])
      }),
    },
  ]
}
