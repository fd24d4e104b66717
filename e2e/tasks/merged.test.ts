import * as Core from "@muster/core"
import { makeTaskStoreMemory } from "@muster/core/testing/index"
import { Effect, Fiber, Layer, Logger, LogLevel, Random } from "effect"
import { execFileSync } from "node:child_process"
import { existsSync, writeFileSync } from "node:fs"
import { expect, it } from "vitest"
import { eventually, REPOSITORY } from "../support/index.ts"
import { layerIn } from "../support/layers.ts"
import { testSandbox } from "../support/suite.ts"

/** `SEEDS=1-200` draws more. */
const [first, last] = (process.env.SEEDS ?? "1-4").split("-").map(Number)
const config = { tasks: { reviewer: "none" } }
const shell = Core.acpAgent({ name: "shell", program: `node ${REPOSITORY}/e2e/fixtures/shellAgent.mjs` })

for (let seed = first; seed <= last; seed++)
  it(`a task is merged exactly when the target has its own change, and the target gains nothing else (seed ${seed})`, async () => {
    const box = await testSandbox({ config, marks: true })
    const dice = Random.make(seed)
    const draw = <A>(all: ReadonlyArray<A>): A => all[Effect.runSync(dice.nextIntBetween(0, all.length))]
    const git = (cwd: string, ...args: Array<string>) =>
      execFileSync("git", args, { cwd, env: box.env, encoding: "utf8", stdio: "pipe" }).trim()
    const tryGit = (cwd: string, verb: string, ...args: Array<string>) => {
      try {
        git(cwd, verb, ...args)
      } catch {
        if (verb !== "commit") git(cwd, verb, "--abort")
      }
    }
    // With a shared backlog the target is the remote's, and the person works in a clone of their own.
    const isShared = seed % 2 === 0
    const [remote, theirs] = [`${box.root}/remote.git`, isShared ? `${box.root}/clone` : box.project]
    if (isShared) {
      git(box.root, "clone", "--bare", box.project, remote)
      git(box.root, "clone", remote, theirs)
      git(box.project, "remote", "add", "origin", remote)
    }
    const target = isShared ? remote : box.project
    const filesOf = (listing: string) => [...new Set(listing.split("\n").filter(Boolean))].sort()
    let count = 0
    const put = (dir: string, owner: string) => {
      const file = `${owner}-${++count}`
      writeFileSync(`${dir}/${file}`, `${file}\n`)
      git(dir, "add", file)
      return file
    }
    const depth = () => Number(git(theirs, "rev-list", "--count", "HEAD"))
    const mine = () => filesOf(git(theirs, "ls-files", "mine-*"))
    const person = {
      commit: () => git(theirs, "commit", "-m", put(theirs, "mine")),
      remove: () => mine().length > 0 && (git(theirs, "rm", draw(mine())), git(theirs, "commit", "-m", "Remove")),
      reset: () => depth() > 1 && git(theirs, "reset", "--hard", "HEAD~"),
      amend: () =>
        depth() > 1 &&
        (git(theirs, "read-tree", "-u", "--reset", "HEAD~"),
        git(theirs, "commit", "--amend", "-m", put(theirs, "mine"))),
      rebase: () => depth() > 2 && tryGit(theirs, "rebase", "--onto", "HEAD~2", "HEAD~"),
    }
    let worktree = ""
    let own: Array<string> = []
    const upstream = () => (isShared ? (git(worktree, "fetch", "origin"), "origin/main") : "main")
    const save = () => tryGit(worktree, "commit", "-m", `Work ${count}`)
    const agent = {
      write: () => own.push(put(worktree, "own")),
      commit: () => (agent.write(), save()),
      amend: () =>
        Number(git(worktree, "rev-list", "--count", "HEAD")) > 1 &&
        (agent.write(), git(worktree, "commit", "--amend", "--no-edit")),
      rebase: () => (save(), tryGit(worktree, "rebase", upstream())),
      merge: () => (save(), tryGit(worktree, "merge", "--no-edit", upstream())),
      reset: () => (git(worktree, "reset", "--hard", upstream()), (own = [])),
      undo: () => own.length > 0 && (save(), git(worktree, "rm", ...own), save(), (own = [])),
    }
    const story: Array<string> = []
    const act = (who: object, name = draw(Object.keys(who))) => {
      story.push(`${who === person ? "person" : "agent"} ${name}`)
      who[name]()
      if (who === person && isShared) git(theirs, "push", "--force", "origin", "main")
    }
    const [turn, check, checking] = ["turn", "check", "checking"].map((name) => `${box.marks}/${name}`)
    const until = (file: string) => `until [ -e ${file} ]; do sleep 0.05; done`
    let isCancelled = false

    const program = Effect.gen(function* () {
      const [tasks, workers] = [yield* Core.Tasks, yield* Core.Workers]
      const get = () => Effect.runPromise(tasks.get("a"))
      for (let n = 0; n < 3; n++) act(person, "commit")
      const strategy = draw(["merge", "squash", "rebase"] as const)
      story.push(strategy)
      yield* tasks.add([
        {
          name: "a",
          agent: "shell",
          prompt: `$ ${until(turn)}`,
          autoMerge: true,
          strategy,
          check: `touch ${checking}; ${until(check)}`,
        },
      ])
      const run = yield* Effect.fork(tasks.run())
      yield* Effect.promise(() => eventually(async () => (await get()).worker))
      worktree = (yield* workers.get("a")).cwd
      for (let n = 0; n < 7; n++) act(draw([agent, agent, person]))
      writeFileSync(turn, "")
      yield* Effect.promise(() => eventually(() => existsSync(checking) || run.unsafePoll() !== null))
      for (let n = 0; n < 2; n++) {
        const what = draw(["person", "person", "person", "nothing", "send", "cancel"])
        if (what === "person") act(person)
        else story.push(what)
        if (what === "send" && !isCancelled) {
          own.push(`own-${++count}`)
          yield* workers.send("a", `$ echo more > ${own.at(-1)}`)
        }
        if (what === "cancel") isCancelled = yield* Effect.as(tasks.cancel(["a"]), true)
      }
      const before = {
        files: filesOf(git(target, "ls-tree", "--name-only", "main")),
        tip: git(target, "rev-parse", "main"),
      }
      writeFileSync(check, "")
      yield* Fiber.join(run)
      yield* tasks.run()
      return { before, task: yield* tasks.get("a") }
    })
    const layer = Core.layerTasks().pipe(
      Layer.provide([
        Core.layerBranches,
        Core.layerGatekeeper(),
        Layer.succeed(Core.TaskStore, makeTaskStoreMemory({ isShared })),
      ]),
      Layer.provideMerge(layerIn(box, undefined, [shell])),
    )
    const { before, task } = await Effect.runPromise(
      program.pipe(Effect.provide(layer), Logger.withMinimumLogLevel(LogLevel.Error)),
    )

    const why = `${story.join(", ")}: ${task.error ?? task.detail}`
    const landed = isCancelled ? [] : own
    expect(task.state, why).toBe(isCancelled ? "cancelled" : own.length > 0 ? "merged" : "review")
    expect(filesOf(git(target, "ls-tree", "--name-only", "main")), why).toEqual([...before.files, ...landed].sort())
    // Nor is anything that the person dropped back in its history.
    const inHistory = (tip: string) =>
      filesOf(git(target, "log", "--format=", "--name-only", "--full-history", "-m", tip, "--", "mine-*"))
    expect(inHistory("main"), why).toEqual(inHistory(before.tip))
    if (task.state === "merged")
      expect(filesOf(git(target, "diff", "--name-only", task.base, task.commit)), why).toEqual(own.sort())
  })
