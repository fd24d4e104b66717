import * as fs from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { describe, expect } from "@effect/vitest"
import { projectRoot, Worktrees } from "@muster/core"
import { eventually, textOf } from "@muster/core/testing/contracts/probes"
import { Duration, Effect } from "effect"
import { attempt, type Box, create, diff, list, prune, release, test, write } from "./fixtures/repository.ts"

const touched = (patch: string) => [...patch.matchAll(/^diff --git a\/(\S+)/gm)].map(([, file]) => file)

/** `vendor/parts`, which has a submodule of its own and a commit that was never pushed. Their remotes are gone. */
const addSubmodules = ({ home, repo, git, commit }: Box) => {
  for (const name of ["bolts", "parts"]) {
    git(home, "init", name)
    commit(`${home}/${name}`, `${name}.txt`, `${name}\n`)
  }
  git(`${home}/parts`, "submodule", "add", `${home}/bolts`, "bolts")
  git(`${home}/parts`, "commit", "-m", "Bolts")
  git(repo, "submodule", "add", `${home}/parts`, "vendor/parts")
  git(repo, "submodule", "update", "--init", "--recursive")
  commit(`${repo}/vendor/parts`, "local.txt", "local\n")
  git(repo, "commit", "-am", "Parts")
  for (const name of ["bolts", "parts"]) fs.rmSync(`${home}/${name}`, { recursive: true })
}

describe("submodules", () => {
  test(
    "a worktree has them at any depth, with no remote at hand, and goes only once they hold no work",
    Effect.fnUntraced(function* (box) {
      const { home, git, commit } = box
      addSubmodules(box)
      const { worktree, warnings } = yield* attempt()
      const parts = `${worktree.path}/vendor/parts`
      expect([warnings, yield* textOf(`${parts}/local.txt`), yield* textOf(`${parts}/bolts/bolts.txt`)]).toEqual([
        [],
        "local\n",
        "bolts\n",
      ])
      expect([git(parts, "remote", "get-url", "origin"), yield* diff(worktree)]).toEqual([`${home}/parts`, ""])

      commit(parts, "gear.txt", "gear\n")
      git(worktree.path, "commit", "-am", "Gear")
      expect((yield* release(worktree)).keptBecause).toEqual([
        "commits that only its copy of a submodule has (vendor/parts)",
      ])
      git(`${box.repo}/vendor/parts`, "fetch", parts, "HEAD:refs/heads/gear")
      expect((yield* release(worktree)).keptBecause).toEqual([])
      expect(yield* textOf(`${box.repo}/vendor/parts/bolts/bolts.txt`)).toBe("bolts\n")
    }),
  )

  test(
    "files in the folder of one that isn't checked out are work",
    Effect.fnUntraced(function* (box) {
      addSubmodules(box)
      box.git(box.repo, "submodule", "deinit", "--all")
      const worktree = yield* create()
      write(`${worktree.path}/vendor/parts/gear.txt`, "gear\n")
      expect(touched(yield* diff(worktree))).toEqual(["vendor/parts/gear.txt"])
      expect((yield* release(worktree)).keptBecause).toEqual(["files where git doesn't look (vendor/parts/gear.txt)"])
    }),
  )
})

test(
  "with a bare repository and its checkouts side by side, the included files come from the target's checkout",
  Effect.fnUntraced(function* ({ home, repo, git }) {
    const mall = `${home}/mall`
    git(home, "clone", "--bare", repo, "mall/.bare")
    write(`${mall}/.git`, "gitdir: ./.bare\n")
    git(mall, "worktree", "add", "trunk", "main")
    write(`${mall}/trunk/.worktreeinclude`, ".env")
    write(`${mall}/trunk/.env`, "PORT=4000")
    const worktree = yield* create({ dir: `${mall}/trunk/src` })
    expect([worktree.path, yield* textOf(`${worktree.path}/.env`)]).toEqual([`${mall}/.worktrees/ada`, "PORT=4000"])
    expect(yield* Effect.forEach([worktree.path, `${mall}/trunk`], projectRoot)).toEqual([mall, mall])
    expect([(yield* list(mall)).length, (yield* release(worktree)).removed]).toEqual([1, true])
  }),
)

describe("a diff", () => {
  test(
    "carries every byte: binary, Latin-1, CRLF, outside a sparse checkout, in a submodule and in a new repository",
    Effect.fnUntraced(function* (box) {
      const { home, repo, git, commit } = box
      addSubmodules(box)
      commit(repo, "api/route.txt", "route\n")
      commit(repo, ".gitattributes", "*.java diff=java\n")
      commit(repo, "api/absent.txt", "absent\n")
      git(repo, "sparse-checkout", "set", "src", "vendor")
      const worktree = yield* create()
      git(worktree.path, "init", "fresh")
      git(worktree.path, "update-index", "--assume-unchanged", "src/app.txt")
      const files = {
        "api/new.txt": "new\n",
        "api/route.txt": "edited\n",
        "dos.txt": "a\r\nb",
        "latin.java": "na\xefve\n",
        "latin.txt": "caf\xe9\n",
        "logo.bin": "\0\x01\xff",
        "src/app.txt": "hidden\n",
        "vendor/parts/parts.txt": "edited\n",
        "fresh/first.txt": "first\n",
      }
      for (const [file, text] of Object.entries(files)) write(`${worktree.path}/${file}`, Buffer.from(text, "latin1"))
      const patch = yield* diff(worktree)
      expect(touched(patch)).toEqual(Object.keys(files))
      write(`${home}/patch`, patch)
      git(repo, "sparse-checkout", "disable")
      git(repo, "apply", `${home}/patch`)
      expect(Object.keys(files).map((file) => fs.readFileSync(`${repo}/${file}`, "latin1"))).toEqual(
        Object.values(files),
      )
    }),
  )

  test(
    "takes in the worktrees that the agent made itself, and nobody else's",
    Effect.fnUntraced(function* ({ home, repo, git, commit }) {
      const worktree = yield* create()
      commit(worktree.path, "own.txt", "own\n")
      for (const path of [`${repo}/side`, `${repo}/others`, `${worktree.path}/inner`]) {
        git(worktree.path, "worktree", "add", path)
        write(`${path}/${path.split("/").at(-1)}.txt`, "work\n")
      }
      commit(`${repo}/side`, "own.txt", "own, edited\n")
      const patch = yield* diff({ ...worktree, entered: `${repo}/side` })
      expect(touched(patch).sort()).toEqual(["inner.txt", "own.txt", "own.txt", "side.txt"])
      expect(yield* diff({ path: repo, base: null })).toBe("")
      write(`${home}/patch`, patch)
      git(repo, "apply", `${home}/patch`)
      expect(yield* textOf(`${repo}/own.txt`)).toBe("own, edited\n")
    }),
  )
})

test(
  "what the set-up command leaves is no work until the worker changes or stages it",
  Effect.fnUntraced(function* ({ git, setup }) {
    setup('ln -s "$MUSTER_REPO/src" modules; mkdir made; echo lock >made/lock; echo two >>src/app.txt')
    const [idle, busy] = [yield* create(), yield* create()]
    expect([yield* diff(idle), (yield* release(idle)).keptBecause]).toEqual(["", []])
    write(`${busy.path}/made/new.txt`, "new\n")
    write(`${busy.path}/src/app.txt`, "three\n")
    git(busy.path, "add", "made/lock")
    expect(touched(yield* diff(busy))).toEqual(["made/lock", "made/new.txt", "src/app.txt"])
    expect((yield* release(busy)).keptBecause).toEqual([
      "uncommitted changes (made/lock, src/app.txt)",
      "untracked files (made/new.txt)",
    ])
  }),
)

test(
  "work counts as merged after a squash or a cherry-pick, though the target moves on, and not after a part or a revert",
  Effect.fnUntraced(function* ({ repo, git, commit }) {
    git(repo, "switch", "-c", "release")
    const worktree = yield* create()
    for (const file of ["cart.txt", "till.txt"]) commit(worktree.path, file, `${file}\n`)
    commit(repo, "other.txt", "other\n")
    const ahead = Effect.map(list(), ([status]) => status?.commitsAhead)
    git(repo, "cherry-pick", "ada~1")
    expect(yield* ahead).toBe(2)
    git(repo, "cherry-pick", "ada")
    expect(yield* ahead).toBe(0)
    git(repo, "reset", "--hard", "HEAD~2")
    git(repo, "merge", "--squash", "ada")
    git(repo, "commit", "-m", "Both")
    git(repo, "revert", "--no-edit", "HEAD")
    expect(yield* ahead).toBe(2)
    git(repo, "reset", "--hard", "HEAD~1")
    commit(repo, "cart.txt", "rewritten since\n")
    git(repo, "switch", "main")
    expect([yield* ahead, (yield* release(worktree)).commitsAhead]).toEqual([0, 0])
  }),
)

test(
  "the current branch follows a rename and a switch, and a commit writes only to the folders named for it",
  Effect.fnUntraced(function* ({ repo, git, commit }) {
    const { currentBranch, commitFolders } = yield* Worktrees
    const worktree = yield* create()
    const seen = []
    for (const step of ["branch -m fix/cart", "switch --detach", "switch -c till"]) {
      git(worktree.path, ...step.split(" "))
      seen.push(yield* currentBranch!(worktree))
    }
    expect(seen).toEqual(["fix/cart", undefined, "till"])

    const stamps = () =>
      fs
        .readdirSync(`${repo}/.git`, { recursive: true })
        .map((file) => `${repo}/.git/${file}/ ${fs.statSync(`${repo}/.git/${file}`).mtimeMs}`)
    const [folders, before] = [yield* commitFolders!(`${worktree.path}/src`), stamps()]
    expect(yield* commitFolders!(repo)).toEqual([])
    commit(worktree.path, "gear.txt", "gear\n")
    const written = [
      `${repo}/.git/hooks/`,
      `${repo}/.git/config/`,
      ...stamps().filter((stamp) => !before.includes(stamp)),
    ]
    expect(written.filter((path) => !folders.some((folder) => path.startsWith(`${folder}/`)))).toEqual(
      written.slice(0, 2),
    )
  }),
)

describe("a worktree that git has lost", () => {
  for (const isRepairedByHand of [false, true])
    test(
      `after its repository moved, is kept and can be reconnected${isRepairedByHand ? ", also once git has repaired it" : ""}`,
      Effect.fnUntraced(function* (box) {
        const { home, repo, git, layer } = box
        addSubmodules(box)
        const worktree = yield* create()
        write(`${worktree.path}/notes.txt`, "notes\n")
        git(worktree.path, "add", "notes.txt")
        const store = `${home}/store`
        fs.renameSync(repo, store)
        expect((yield* Effect.flip(diff(worktree))).message).toContain("moved or renamed")
        expect([(yield* release(worktree)).removed, (yield* prune(store)).removed]).toEqual([false, []])

        const moved = { repo: store, recordedPath: worktree.path, path: `${store}/.worktrees/ada` }
        if (isRepairedByHand) git(store, "worktree", "repair", moved.path)
        const { disconnected, reconnect } = yield* Effect.provide(Worktrees, layer({}, store))
        expect(yield* disconnected!).toEqual([moved])
        yield* reconnect!(moved)
        expect([yield* disconnected!, git(moved.path, "status", "--porcelain")]).toEqual([[], "A  notes.txt"])
        expect(yield* list(store)).toMatchObject([{ keptBecause: ["uncommitted changes (notes.txt)"] }])
      }),
    )

  test(
    "without its .git file, shows no other checkout's changes, and can be reconnected",
    Effect.fnUntraced(function* ({ repo }) {
      const { disconnected, reconnect } = yield* Worktrees
      const worktree = yield* create()
      write(`${repo}/draft.txt`, "the person's\n")
      write(`${worktree.path}/own.txt`, "own\n")
      fs.rmSync(`${worktree.path}/.git`)
      expect((yield* Effect.flip(diff(worktree))).message).toContain("its .git file is gone")
      yield* Effect.forEach(yield* disconnected!, reconnect!)
      expect(touched(yield* diff(worktree))).toEqual(["own.txt"])
    }),
  )
})

describe("what doesn't answer is ended and named, and leaves nothing behind", () => {
  const HANG = "echo $$ >~/pid; exec sleep 300"
  const hangs: Record<string, (box: Box) => void> = {
    "git worktree add didn't answer within 600 s": ({ repo }) =>
      write(`${repo}/.git/hooks/post-checkout`, `#!/bin/sh\n${HANG}`, 0o755),
    "didn't end within 1800 s": ({ setup }) => setup(HANG),
  }
  for (const [message, arrange] of Object.entries(hangs))
    test(
      message,
      Effect.fnUntraced(function* (box) {
        arrange(box)
        const real = yield* Effect.clock
        const started = eventually(textOf(`${box.home}/pid`), (text) => text !== "").pipe(
          Effect.provide(NodeFileSystem.layer),
        )
        // The long wait is over as soon as the program hangs. Those of the clean-up after it are real.
        let isOver = false
        const end = Effect.tap(started, () => (isOver = true))
        const sleep = (time: Duration.Duration) => (Duration.toMinutes(time) >= 10 && !isOver ? end : real.sleep(time))
        const error = yield* Effect.withClock(Effect.flip(create()), Object.assign(Object.create(real), { sleep }))
        const pid = Number(yield* started)
        expect(error.message).toContain(message)
        expect([yield* list(), box.branches()]).toEqual([[], ["main"]])
        yield* eventually(Effect.isFailure(Effect.try(() => process.kill(pid, 0))), (isGone) => isGone)
      }),
    )
})

describe("outside the checkout", () => {
  const configure = ({ home }: Box, folder: string) =>
    write(`${home}/.muster/config.json`, JSON.stringify({ worktrees: { folder } }))

  test(
    "a worktree is private, and belongs to its project even once it is gone",
    Effect.fnUntraced(function* ({ home, repo }) {
      const worktree = yield* create({ outside: true })
      expect(worktree.path.replace(home, "~")).toMatch(/^~\/\.muster-worktrees\/my-shop-é-\w{8}\.worktrees\/ada$/)
      expect([fs.statSync(`${worktree.path}/..`).mode & 0o777, fs.existsSync(`${repo}/.worktrees`)]).toEqual([
        0o700,
        false,
      ])
      yield* release(worktree)
      expect(yield* projectRoot(`${worktree.path}/src`)).toBe(repo)
    }),
  )

  test(
    "worktrees.folder moves the new ones, and the earlier ones carry on",
    Effect.fnUntraced(function* (box) {
      const earlier = [yield* create({ name: "a" }), yield* create({ name: "b", outside: true })]
      configure(box, "~/trees")
      const later = [yield* create({ name: "c" }), yield* create({ name: "d", outside: true })]
      for (const { path } of later) expect(path).toContain(`${box.home}/trees/`)
      expect((yield* prune()).removed.map(({ path }) => path).sort()).toEqual(
        [...earlier, ...later].map(({ path }) => path).sort(),
      )
    }),
  )

  test(
    "a folder that lies in the checkout after all is hidden from git",
    Effect.fnUntraced(function* (box) {
      configure(box, `${box.repo}/trees`)
      yield* create()
      expect(box.git(box.repo, "status", "--porcelain", "-uall")).toBe("")
    }),
  )

  test(
    "one whose repository was moved is found from the new place, and linked again with its work",
    Effect.fnUntraced(function* (box) {
      const { path } = yield* create({ outside: true })
      write(`${path}/notes.txt`, "work\n")
      box.git(path, "add", "notes.txt")
      const repo = `${box.home}/store`
      fs.renameSync(box.repo, repo)
      yield* Effect.gen(function* () {
        const { disconnected, reconnect } = yield* Worktrees
        expect(yield* disconnected).toEqual([{ repo, recordedPath: path, path }])
        yield* Effect.flatMap(disconnected, Effect.forEach(reconnect))
        expect([yield* disconnected, yield* projectRoot(path)]).toEqual([[], repo])
      }).pipe(Effect.provide(box.layer({}, repo)))
      expect(box.git(path, "status", "--porcelain")).toBe("A  notes.txt")
    }),
  )
})
