import { explain } from "@muster/contracts"
import * as fs from "node:fs"
import { describe, expect } from "@effect/vitest"
import { eventually, textOf } from "@muster/core/testing/contracts/probes"
import { worktreesContract } from "@muster/core/testing/index"
import { Effect, Fiber } from "effect"
import { attempt, type Box, create, diff, list, prune, release, restore, test, write } from "./fixtures/repository.ts"

describe("worktrees in real git", () => {
  for (const { name, run } of worktreesContract) test(name, () => run)
})

describe("making one", () => {
  test(
    "it is hidden once through info/exclude, and the main checkout stays clean",
    Effect.fnUntraced(function* ({ repo, git }) {
      write(`${repo}/.git/info/exclude`, "mine")
      yield* Effect.zip(create(), create())
      expect(yield* textOf(`${repo}/.git/info/exclude`)).toBe("mine\n/.worktrees\n")
      expect(git(repo, "status", "--porcelain", "-unormal")).toBe("")
    }),
  )

  test(
    "it takes a branch and a base, and warns of a taken branch and of what the worker won't see",
    Effect.fnUntraced(function* ({ repo, git, commit }) {
      git(repo, "branch", "fix/login")
      commit(repo, "src/app.txt", "two\n")
      write(`${repo}/draft/notes.txt`, "")
      const { worktree, cwd, warnings } = yield* attempt({ dir: `${repo}/draft`, branch: "fix", base: "HEAD~1" })
      expect([worktree.branch, yield* textOf(`${worktree.path}/src/app.txt`), fs.readdirSync(cwd)]).toEqual([
        "fix-2",
        "one\n",
        [],
      ])
      expect(warnings.join("\n")).toMatch(/uncommitted changes \(draft\/\).*\n.*fix is taken.*\n.*empty folder/)
    }),
  )

  test(
    "a repository with no commit, or a bad branch name, gets a clear message",
    Effect.fnUntraced(function* ({ home, git, branches }) {
      git(home, "init", "new")
      expect(explain(yield* Effect.flip(create({ dir: `${home}/new` })))).toMatch(/has no commit.*--no-worktree/)
      for (const branch of ["-D", "a b", "@{-1}", "", "HEAD"])
        expect((yield* Effect.flip(create({ branch }))).message).toContain("can't be a branch's name")
      expect(branches()).toEqual(["main"])
    }),
  )

  test(
    "the ignored files that .worktreeinclude names are copied, with their modes, however it was saved",
    Effect.fnUntraced(function* ({ repo }) {
      write(`${repo}/.worktreeinclude`, "\ufeff.env*\r\n# comment\r\nbuild/keys/\r\nuntracked.txt")
      for (const file of [".env", "src/.env é", "build/keys/a", "build/big.o", "untracked.txt"])
        write(`${repo}/${file}`, file, 0o600)
      fs.symlinkSync("/no/such", `${repo}/.env.link`)
      yield* create({ name: "first" })
      const worktree = yield* create()
      const files = fs.readdirSync(worktree.path, { recursive: true }).sort()
      expect(files).toEqual([
        ".env",
        ".env.link",
        ".git",
        ".gitignore",
        "build",
        "build/keys",
        "build/keys/a",
        "src",
        "src/.env é",
        "src/app.txt",
      ])
      expect(fs.statSync(`${worktree.path}/.env`).mode & 0o777).toBe(0o600)
      write(`${worktree.path}/new.txt`, "work")
      expect((yield* diff(worktree)).match(/^diff .*/gm)).toEqual(["diff --git a/new.txt b/new.txt"])
      fs.rmSync(`${worktree.path}/new.txt`)
      write(`${repo}/.env`, "changed in the main checkout")
      expect((yield* release(worktree)).removed).toBe(true)
    }),
  )

  test(
    "a .worktreeinclude in UTF-16 is refused by name",
    Effect.fnUntraced(function* ({ repo, branches }) {
      fs.writeFileSync(`${repo}/.worktreeinclude`, "\ufeff.env\r\n", "utf16le")
      expect([(yield* Effect.flip(create())).message, branches()]).toEqual([
        expect.stringContaining("UTF-16"),
        ["main"],
      ])
    }),
  )

  test(
    "the set-up command runs in a new and in a restored worktree, and its edits to a copy aren't work",
    Effect.fnUntraced(function* ({ repo, setup }) {
      write(`${repo}/.worktreeinclude`, ".env")
      write(`${repo}/.env`, "")
      setup('echo "$MUSTER_WORKER_ID $MUSTER_REPO" >>.env')
      const worktree = yield* create({ workerId: "one" })
      expect(yield* textOf(`${worktree.path}/.env`)).toBe(`one ${repo}\n`)
      expect((yield* release(worktree)).removed).toBe(true)
      yield* restore(worktree, "two")
      expect(yield* textOf(`${worktree.path}/.env`)).toBe(`two ${repo}\n`)
    }),
  )

  test(
    "a failing hook, a failing set-up and an interrupt each leave nothing behind",
    Effect.fnUntraced(function* ({ repo, home, setup, branches }) {
      write(`${repo}/.git/hooks/post-checkout`, "#!/bin/sh\necho hook says no >&2; exit 1", 0o755)
      expect((yield* Effect.flip(create())).message).toContain("hook says no")
      fs.rmSync(`${repo}/.git/hooks/post-checkout`)
      setup("touch litter; echo no registry >&2; exit 7")
      expect((yield* Effect.flip(create())).message).toMatch(/exited 7.*\nno registry$/)
      setup("echo yes >~/started; sleep 300")
      const creating = yield* Effect.fork(create())
      yield* eventually(textOf(`${home}/started`), (text) => text !== "")
      yield* Fiber.interrupt(creating)
      expect([yield* list(), branches(), fs.readdirSync(`${repo}/.worktrees`)]).toEqual([[], ["main"], []])
    }),
  )

  test(
    "it works from a link, in a submodule, in a bare repository's worktree and under a git hook's variables",
    Effect.fnUntraced(function* ({ home, repo, git, layer }) {
      fs.symlinkSync(`${repo}/src`, `${home}/link`)
      expect((yield* attempt({ dir: `${home}/link` })).cwd).toBe(`${repo}/.worktrees/ada/src`)
      git(home, "clone", "--bare", repo, "bare.git")
      git(`${home}/bare.git`, "worktree", "add", "../checkout", "main")
      git(`${home}/checkout`, "submodule", "add", repo, "lib")
      for (const [dir, folder] of [
        ["checkout", "bare.worktrees"],
        ["checkout/lib/src", "checkout/lib/.worktrees"],
      ]) {
        const worktree = yield* create({ dir: `${home}/${dir}` })
        expect([worktree.path, (yield* release(worktree)).removed]).toEqual([`${home}/${folder}/ada`, true])
      }
      expect((yield* Effect.provide(create(), layer({ GIT_DIR: `${home}/bare.git` }))).repo).toBe(repo)
    }),
  )
})

describe("removing one", () => {
  const kinds: Record<string, (path: string, box: Box) => unknown> = {
    "edited copies of ignored files (.env)": (path) => write(`${path}/.env`, "edited"),
    "edited copies of ignored files (.env.new)": (path) => write(`${path}/.env.new`, "new"),
    "commits on a detached HEAD": (path, { git, commit }) => [
      git(path, "switch", "--detach"),
      commit(path, "a.txt", ""),
    ],
    "uncommitted changes (src/app.txt)": (path, { git }) => [
      git(path, "update-index", "--assume-unchanged", "src/app.txt"),
      write(`${path}/src/app.txt`, "hidden"),
    ],
    "other worktrees inside it": (path, { git }) => git(path, "worktree", "add", "build/inner"),
    "an unfinished rebase": (path, { git }) => git(path, "-c", "sequence.editor=echo break >", "rebase", "-i", "HEAD"),
    locked: (path, { git }) => git(path, "worktree", "lock", "."),
    "its .git file is gone": (path) => fs.rmSync(`${path}/.git`),
  }
  for (const [reason, act] of Object.entries(kinds))
    test(
      `closing and pruning keep it for: ${reason}`,
      Effect.fnUntraced(function* (box) {
        write(`${box.repo}/.worktreeinclude`, ".env*")
        write(`${box.repo}/.env`, "given")
        const worktree = yield* create()
        act(worktree.path, box)
        expect((yield* release(worktree)).keptBecause).toEqual([expect.stringContaining(reason)])
        expect([(yield* prune()).removed, fs.existsSync(`${worktree.path}/src`)]).toEqual([[], true])
      }),
    )

  test(
    "commits outlive it on their branch, and count as ahead until they are merged",
    Effect.fnUntraced(function* ({ repo, git, commit }) {
      const worktree = yield* create()
      commit(worktree.path, "a.txt", "work\n")
      write(`${worktree.path}/build/out.o`, "ignored output")
      expect(yield* list()).toMatchObject([{ branch: "ada", commitsAhead: 1, dirty: false }])
      expect(yield* release(worktree, { dropEmptyBranch: true })).toMatchObject({ removed: true, commitsAhead: 1 })
      expect(yield* diff(worktree)).toContain("+work\n")
      git(repo, "merge", "ada")
      expect((yield* release(worktree)).commitsAhead).toBe(0)
      git(repo, "branch", "-d", "ada")
      expect((yield* Effect.flip(restore(worktree))).message).toContain("git branch ada")
    }),
  )

  test(
    "one that was deleted by hand can be restored, and one that git never finished is removed",
    Effect.fnUntraced(function* ({ repo, git }) {
      const worktree = yield* create()
      fs.rmSync(worktree.path, { recursive: true })
      yield* restore(worktree)
      git(repo, "worktree", "lock", "--reason", "initializing", worktree.path)
      fs.rmSync(`${worktree.path}/src`, { recursive: true })
      expect([(yield* release(worktree)).removed, yield* list()]).toEqual([true, []])
    }),
  )

  test(
    "pruning spares what a person or another muster home made",
    Effect.fnUntraced(function* ({ home, repo, git, layer }) {
      git(repo, "worktree", "add", ".worktrees/mine")
      git(repo, "worktree", "add", "../elsewhere")
      yield* Effect.provide(create(), layer({ MUSTER_HOME: `${home}/other` }))
      const { removed, kept } = yield* prune()
      expect([removed, kept.map(({ name, keptBecause }) => `${name}: ${keptBecause}`).sort()]).toEqual([
        [],
        ["ada: muster didn't make it", "mine: muster didn't make it"],
      ])
    }),
  )
})

test(
  "a diff holds committed, staged and untracked changes, applies cleanly, and leaves the index alone",
  Effect.fnUntraced(function* ({ home, repo, git, commit }) {
    const worktree = yield* create()
    commit(worktree.path, "committed.txt", "a\n")
    git(worktree.path, "mv", "src/app.txt", "moved.txt")
    write(`${worktree.path}/new/é b.txt`, "b\n")
    write(`${worktree.path}/.env`, "secret")
    const index = `${repo}/.git/worktrees/ada/index`
    const before = fs.readFileSync(index)
    write(`${home}/patch`, yield* diff(worktree))
    expect(fs.readFileSync(index)).toEqual(before)
    git(repo, "apply", `${home}/patch`)
    expect(git(repo, "status", "--porcelain", "-uall", "--ignored=no", "-z").split("\0")).toEqual([
      " D src/app.txt",
      "?? committed.txt",
      "?? moved.txt",
      "?? new/é b.txt",
      "",
    ])
    expect(fs.existsSync(`${repo}/.env`)).toBe(false)
    git(home, "init", "new")
    write(`${home}/new/first.txt`, "c\n")
    expect(yield* diff({ path: `${home}/new`, base: null })).toContain("+c\n")
  }),
)

for (const takeIn of ["merge", "rebase"])
  test(
    `a diff leaves out the work of others after a ${takeIn}, also once the worktree is gone`,
    Effect.fnUntraced(function* ({ repo, git, commit }) {
      const worktree = yield* create()
      commit(worktree.path, "mine.txt", "mine\n")
      commit(repo, "theirs.txt", "theirs\n")
      git(worktree.path, takeIn, "main")
      const changed = Effect.map(diff(worktree), (patch) => patch.match(/^\+\+\+ .*/gm))
      expect(yield* changed).toEqual(["+++ b/mine.txt"])
      yield* release(worktree)
      expect(yield* changed).toEqual(["+++ b/mine.txt"])
    }),
  )
