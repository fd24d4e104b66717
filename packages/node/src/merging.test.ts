import { spawnSync } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { createServer } from "node:http"
import { fileURLToPath } from "node:url"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { describe, expect, it } from "@effect/vitest"
import * as Core from "@muster/core"
import { eventually, textOf } from "@muster/core/testing/contracts/probes"
import * as Testing from "@muster/core/testing/index"
import { Effect, Fiber, Layer } from "effect"
import { type Box, FIXED_DATES, makeBox, write } from "./fixtures/repository.ts"
import { layerLocalMerging } from "./merging.ts"
import { layerProcessTracker } from "./processes/tracker.ts"

/** Real git and processes. The workers are headless and get no prompt, so no agent runs. */
const layerOf = (box: Box, env: Core.Environment = {}) =>
  layerLocalMerging.pipe(
    Layer.provideMerge(Core.layerWorkers()),
    Layer.provideMerge(Testing.layerRelayMemory),
    Layer.provideMerge(Layer.mergeAll(Core.layerConversations, Core.layerAgentSessionScanner())),
    Layer.provideMerge(
      Layer.mergeAll(layerProcessTracker, Testing.layerTerminalMemory, Testing.layerProjectCatalogMemory()),
    ),
    Layer.provideMerge(
      Layer.mergeAll(box.layer({ MUSTER_COMMANDS_CLAUDE: "true", ...env }), Testing.layerMemoryMachine, NodePath.layer),
    ),
    Layer.fresh,
  )
type Services = Layer.Layer.Success<ReturnType<typeof layerOf>>

const test = (name: string, body: (box: Box) => Effect.Effect<unknown, unknown, Services>) =>
  it.live(name, () =>
    Effect.gen(function* () {
      const box = yield* makeBox
      box.git(box.home, "init", "--bare", "remote.git")
      box.git(box.repo, "remote", "add", "origin", `${box.home}/remote.git`)
      yield* Effect.provide(body(box), layerOf(box))
    }).pipe(Effect.scoped, Effect.provide(NodeFileSystem.layer)),
  )

const handOf = ({ git, home }: Box): Testing.GitHand => {
  const remote = (name: string) => /^origin\/(.*)/.exec(name)?.[1]
  return {
    commit: (dir, message) =>
      Effect.try(() => (git(dir, "add", "-A"), git(dir, "commit", "-m", message), git(dir, "rev-parse", "HEAD"))),
    branch: (dir, name) =>
      Effect.try(
        () =>
          void (remote(name)
            ? git(dir, "push", "origin", `HEAD:refs/heads/${remote(name)}`)
            : git(dir, "branch", name)),
      ),
    log: (dir, name) =>
      Effect.try(() =>
        git(
          remote(name) ? `${home}/remote.git` : dir,
          "log",
          "--topo-order",
          "--ignore-missing",
          "--format=%H %s",
          `refs/heads/${remote(name) ?? name}`,
          "--",
        )
          .split("\n")
          .flatMap((line) => (line ? [{ id: line.slice(0, 40), message: line.slice(41) }] : [])),
      ),
  }
}

describe("merging in real git", () => {
  const hand = (box: Box) => Testing.mergingContract(handOf(box))
  hand({} as Box).forEach(({ name }, at) => test(name, (box) => hand(box)[at]!.run))
})

const workers = Effect.serviceFunctions(Core.Workers)
const merging = Effect.serviceFunctions(Core.Merging)
const merge = (options?: Core.MergeOptions, name = "ada") => Effect.map(merging.merge([name], options), ([one]) => one!)
const hire = (box: Box, request: object = {}, file = "a.txt") =>
  Effect.map(workers.spawn({ name: "ada", headless: true, ...request }), ({ worker }) => {
    box.commit(worker.cwd, file, "ada\n")
    return worker.cwd
  })
const configure = ({ home, repo }: Box, commands: Record<string, string>) => {
  const worktrees = Object.fromEntries(Object.entries(commands).map(([kind, command]) => [kind, { [repo]: command }]))
  write(`${home}/.muster/config.json`, JSON.stringify({ worktrees }))
}
const scratches = ({ git, repo }: Box) => git(repo, "worktree", "list").match(/merge\.\w+/g) ?? []

describe("the user's own git", () => {
  test("signs, and runs hooks that lie in an ignored folder; one that refuses blocks the merge", (box) =>
    Effect.gen(function* () {
      const { git, repo, home } = box
      yield* hire(box)
      box.commit(repo, "mine.txt", "")
      const signer = `#!/bin/sh\ncat >/dev/null\nprintf '\\n[GNUPG:] SIG_CREATED \\n' >&2\necho signed\n`
      write(`${home}/signer`, signer, 0o755)
      write(
        `${repo}/build/hooks/commit-msg`,
        `#!/bin/sh\n[ -e ~/allow ] || { echo No ticket; exit 1; }\necho Hooked >>"$1"\n`,
        0o755,
      )
      const settings = {
        "core.hooksPath": "build/hooks",
        "commit.gpgSign": "true",
        "gpg.program": `${home}/signer`,
        "core.editor": "sleep 600",
      }
      for (const setting of Object.entries(settings)) git(repo, "config", ...setting)
      expect(yield* merge()).toMatchObject({ status: "blocked", reason: expect.stringContaining("No ticket") })
      write(`${home}/allow`, "")
      expect((yield* merge()).status).toBe("merged")
      expect(git(repo, "cat-file", "commit", "main")).toMatch(/committer Dev <dev@.*gpgsig signed.*Hooked/s)
      expect(scratches(box)).toEqual([])
    }))

  test("keeps an ignored file, an edit and a rebase of the person's, whatever their settings", (box) =>
    Effect.gen(function* () {
      const { git, repo } = box
      const dir = yield* hire(box, {}, "src/app.txt")
      write(`${dir}/.env`, "theirs")
      git(dir, "add", "-f", ".env")
      git(dir, "commit", "-m", "Add .env")
      git(repo, "config", "merge.autoStash", "true")
      for (const file of [".env", "src/app.txt"]) {
        write(`${repo}/${file}`, "mine")
        expect(yield* merge()).toMatchObject({ status: "blocked", reason: expect.stringContaining(file) })
        expect(yield* textOf(`${repo}/${file}`)).toBe("mine")
        fs.rmSync(`${repo}/${file}`)
      }
      git(repo, "checkout", ".")
      box.commit(repo, "mine.txt", "")
      expect(() => git(repo, "rebase", "--exec", "false", "HEAD~")).toThrow()
      expect((yield* merge()).status).toBe("blocked")
      git(repo, "rebase", "--continue")
      expect((yield* merge()).status).toBe("merged")
    }))

  test("too old a git is refused by name", (box) =>
    Effect.gen(function* () {
      yield* hire(box)
      const path = process.env.PATH
      write(
        `${box.home}/bin/git`,
        `#!/bin/sh\n[ "$1" = version ] && echo git version 2.34.1 || PATH='${path}' git "$@"\n`,
        0o755,
      )
      const { worktree } = yield* workers.get("ada")
      const open = Effect.flatMap(Core.Branches, (branches) => branches.open({ ...worktree!, base: null }))
      const old = Layer.provide(Core.layerBranches, layerOf(box, { PATH: `${box.home}/bin:${path}` }))
      expect((yield* Effect.flip(Effect.provide(open, old))).message).toMatch(/needs git 2\.38.*2\.34\.1/)
    }))
})

describe("nothing foreign is harmed", () => {
  test("a squash carries a submodule's new commit, but only one that its remote has", (box) =>
    Effect.gen(function* () {
      const { git, repo, home, commit } = box
      git(home, "init", "lib")
      commit(`${home}/lib`, "version", "1")
      git(repo, "submodule", "add", `${home}/lib`, "lib")
      git(repo, "config", "-f", ".gitmodules", "submodule.lib.ignore", "all")
      git(repo, "commit", "-am", "Add lib")
      const dir = yield* hire(box)
      commit(`${dir}/lib`, "version", "2")
      git(dir, "add", "-f", "lib")
      git(dir, "commit", "-m", "Move lib on")
      expect(yield* merge({ strategy: "squash" })).toMatchObject({
        status: "blocked",
        reason: expect.stringContaining("its remote lacks"),
      })
      git(`${dir}/lib`, "push", "origin", "HEAD:refs/heads/next")
      expect((yield* merge({ strategy: "squash" })).status).toBe("merged")
      expect(git(repo, "rev-parse", "main:lib")).toBe(git(`${home}/lib`, "rev-parse", "next"))
    }))

  test("a remote target that is deleted during the check stays deleted, and a remote that is away is a passing fault", (box) =>
    Effect.gen(function* () {
      const { git, repo, home } = box
      git(repo, "push", "origin", "main")
      yield* hire(box)
      const deleted = yield* merge({ push: true, check: "git -C ~/remote.git update-ref -d refs/heads/main" })
      expect([deleted.status, git(`${home}/remote.git`, "for-each-ref")]).toEqual(["blocked", ""])
      git(repo, "push", "origin", "main")
      const away = yield* Effect.flip(merge({ push: true, check: "mv ~/remote.git ~/away.git" }))
      expect(away).toMatchObject({ _tag: "WorktreeError", isPassing: true })
    }))

  test("a link that breaks in mid-push is a passing fault too, and no refusal", (box) =>
    Effect.gen(function* () {
      const { git, repo } = box
      yield* hire(box)
      git(repo, "push", "origin", "main")
      const packet = (text: string) => `${(text.length + 4).toString(16).padStart(4, "0")}${text}0000`
      const refs = `${git(repo, "rev-parse", "main")} refs/heads/main\0report-status\n`
      const server = createServer((request, response) =>
        request.method === "POST"
          ? response.destroy()
          : response
              .writeHead(200, { "content-type": "application/x-git-receive-pack-advertisement" })
              .end(packet("# service=git-receive-pack\n") + packet(refs)),
      ).listen(0, "127.0.0.1")
      yield* Effect.promise(() => once(server, "listening"))
      git(repo, "config", "remote.origin.pushurl", `http://127.0.0.1:${server.address().port}/shop.git`)
      const error = yield* Effect.ensuring(
        Effect.flip(merge({ push: true })),
        Effect.sync(() => server.close()),
      )
      expect(error).toMatchObject({ isPassing: true, message: expect.stringContaining("RPC failed") })
    }))

  test("a copied file is never committed, whatever became of .gitignore", (box) =>
    Effect.gen(function* () {
      box.commit(box.repo, ".worktreeinclude", ".env\n")
      write(`${box.repo}/.env`, "KEY=made-up\n")
      write(`${yield* hire(box)}/.gitignore`, "dist/\n")
      expect((yield* merge({ commit: true })).status).toBe("merged")
      expect(box.git(box.repo, "log", "-p", "--all")).not.toContain("made-up")
    }))

  test("with reftable, an unfinished cherry-pick isn't merged", (box) => {
    // Gitea's installation brings a git that is new enough.
    const bin = fileURLToPath(new URL("../../../e2e/forges/gitea/bin", import.meta.url))
    const git = (dir: string, ...args: Array<string>) =>
      spawnSync(`${bin}/git`, args, { cwd: dir, env: box.env }).status
    expect(git(box.repo, "refs", "migrate", "--ref-format=reftable")).toBe(0)
    return Effect.gen(function* () {
      const { cwd } = (yield* workers.spawn({ name: "ada", headless: true })).worker
      for (const dir of [cwd, box.repo]) {
        write(`${dir}/src/app.txt`, dir)
        git(dir, "commit", "-am", "Change the app")
      }
      expect(git(cwd, "cherry-pick", "main")).toBe(1)
      git(cwd, "checkout", "--theirs", "src/app.txt")
      git(cwd, "add", "src/app.txt")
      expect(yield* merge({ commit: true })).toMatchObject({
        status: "blocked",
        reason: expect.stringContaining("cherry-pick"),
      })
    }).pipe(Effect.provide(layerOf(box, { PATH: `${bin}:${box.env.PATH}` })))
  })
})

describe("a check", () => {
  test("runs after the set-up, with the included files, and keeps the end of its output", (box) =>
    Effect.gen(function* () {
      write(`${box.repo}/.worktreeinclude`, ".env\n")
      write(`${box.repo}/.env`, "secret\n")
      const teardown = `echo "$MUSTER_PORT" >>~/torn`
      configure(box, { setup: "echo installed >lock", check: "seq 100000; cat .env lock a.txt", teardown })
      yield* hire(box)
      const { status, output } = yield* merge({ commit: true })
      expect([status, output!.length, output!.slice(-28)]).toEqual([
        "merged",
        65536,
        "100000\nsecret\ninstalled\nada\n",
      ])
      expect([fs.existsSync(`${box.repo}/lock`), yield* textOf(`${box.home}/torn`)]).toEqual([false, "20000\n20010\n"])
    }))

  test("shows its output as it comes, and an interrupt leaves no process or worktree", (box) =>
    Effect.gen(function* () {
      yield* hire(box)
      let said = ""
      const onProgress = ({ step, text }: { step: string; text: string }) =>
        Effect.sync(() => void (said += step === "output" ? text : ""))
      const merging = yield* Effect.fork(merge({ check: "setsid sleep 600 & echo $!; wait", onProgress }))
      yield* eventually(
        Effect.sync(() => said),
        (text) => text.endsWith("\n"),
      )
      yield* Fiber.interrupt(merging)
      expect([yield* (yield* Core.ProcessTracker).identify(Number(said)), scratches(box)]).toEqual([undefined, []])
      expect((yield* merge()).status).toBe("merged")
    }))
})

describe("a conflict that was handed back", () => {
  const handBack = (box: Box) =>
    Effect.gen(function* () {
      const { worktree } = yield* workers.get("ada")
      const branch = yield* (yield* Core.Branches).open({ ...worktree!, base: null })
      return yield* branch.takeIn(box.git(box.repo, "rev-parse", "main"), { message: "Merge", leaveConflicts: true })
    }).pipe(Effect.provide(Core.layerBranches))

  test("isn't resolved by leaving a deleted file alone, and its resolution survives a rebase", (box) =>
    Effect.gen(function* () {
      const { git, repo } = box
      const dir = yield* hire(box, {}, "src/app.txt")
      git(repo, "rm", "src/app.txt")
      git(repo, "commit", "-m", "Remove the app")
      expect(yield* handBack(box)).toEqual(["src/app.txt"])
      expect(yield* merge({ commit: true })).toMatchObject({ status: "conflict", conflicts: ["src/app.txt"] })
      write(`${dir}/src/app.txt`, "resolved\n")
      expect((yield* merge({ commit: true, strategy: "rebase" })).status).toBe("merged")
      expect([yield* textOf(`${repo}/src/app.txt`), git(repo, "rev-list", "--merges", "main")]).toEqual([
        "resolved\n",
        "",
      ])
    }))

  test("may hold markers where an attribute makes them plain text", (box) =>
    Effect.gen(function* () {
      const dir = yield* hire(box)
      box.commit(dir, "a: é.md", "<<<<<<< ours\n=======\n>>>>>>> theirs\n")
      expect((yield* merge()).conflicts).toEqual(["a: é.md"])
      box.commit(dir, ".gitattributes", "*.md conflict-marker-size=32\n")
      expect((yield* merge()).status).toBe("merged")
    }))

  test("gets past a lock file that only the set-up changed", (box) =>
    Effect.gen(function* () {
      configure(box, { setup: "echo rewritten >src/app.txt" })
      const dir = yield* hire(box)
      box.commit(box.repo, "src/app.txt", "two\n")
      expect((yield* merging.sync(["ada"]))[0]!.status).toBe("merged")
      expect(yield* textOf(`${dir}/src/app.txt`)).toBe("two\n")
    }))
})

describe("changes", () => {
  test("see a conflict with a renamed folder, and none of a squashed branch's or a synced-in commit's files", (box) =>
    Effect.gen(function* () {
      const { git, repo } = box
      yield* hire(box, { name: "adds" }, "src/new.txt")
      yield* hire(box, { name: "squashed" }, "s.txt")
      yield* hire(box, { name: "synced" }, "docs/y.txt")
      fs.rmSync(`${yield* hire(box, { name: "broken" })}/.git`)
      yield* merge({ strategy: "squash", keep: true }, "squashed")
      yield* merging.sync(["synced"])
      git(repo, "mv", "src", "lib")
      git(repo, "commit", "-m", "Rename")
      expect([...(yield* merging.changes(yield* workers.list())).values()]).toMatchObject([
        { files: 1, ahead: 1, behind: 2, conflicts: ["lib/new.txt"] },
        { files: 0, ahead: 0, behind: 2, conflicts: [] },
        { files: 1, ahead: 2, behind: 1, conflicts: [] },
      ])
    }))

  test("are none after a squash in the very second of the worker's only commit, which gives that commit again", (box) =>
    Effect.gen(function* () {
      const tip = box.git(yield* hire(box), "rev-parse", "HEAD")
      expect(yield* merge({ strategy: "squash", keep: true })).toMatchObject({ status: "merged", commit: tip })
      const changes = yield* merging.changes(yield* workers.list())
      expect([...changes.values()]).toMatchObject([{ files: 0, ahead: 0, behind: 0, conflicts: [] }])
    }).pipe(Effect.provide(layerOf(box, FIXED_DATES))))
})

describe("a worktree", () => {
  test("goes on with an existing branch, local or remote, which stays after the merge", (box) =>
    Effect.gen(function* () {
      const { git, repo } = box
      git(repo, "branch", "local")
      git(repo, "push", "origin", "main:refs/heads/remote")
      for (const checkout of ["local", "remote"]) {
        yield* hire(box, { checkout }, `${checkout}.txt`)
        expect((yield* workers.get("ada")).worktree!.branch).toBe(checkout)
        expect((yield* merge()).status).toBe("merged")
      }
      expect(box.branches()).toEqual(["local", "main", "remote"])
      for (const [checkout, why] of [
        ["main", "is checked out in"],
        ["nowhere", "has no branch"],
      ])
        expect((yield* Effect.flip(hire(box, { checkout }))).message).toContain(why)
    }))

  test("is said once to lack ignored files", (box) =>
    Effect.gen(function* () {
      for (const file of [".env", "build/out", ".env.included"]) write(`${box.repo}/${file}`, "")
      box.commit(box.repo, ".worktreeinclude", ".env.included\n")
      const warnings = Effect.map(workers.spawn({ headless: true }), ({ warnings }) => warnings)
      expect([yield* warnings, yield* warnings]).toEqual([[expect.stringContaining("(.env, build/)")], []])
    }))
})
