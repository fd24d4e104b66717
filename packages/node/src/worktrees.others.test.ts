import * as fs from "node:fs"
import { describe, expect } from "@effect/vitest"
import { Effect } from "effect"
import { create, diff, release, test, write } from "./fixtures/repository.ts"

describe("what isn't the worker's", () => {
  test("a repository in an ignored folder stays while only it has its commits", ({ git, commit, repo }) =>
    Effect.gen(function* () {
      const worktree = yield* create()
      const inner = `${worktree.path}/build/deep/tool`
      git(worktree.path, "clone", repo, inner)
      commit(inner, "tool.txt", "a day's work")
      expect((yield* release(worktree)).keptBecause).toEqual([expect.stringContaining("build/deep/tool/")])
      git(inner, "push", "origin", "HEAD:refs/heads/tool")
      expect((yield* release(worktree)).removed).toBe(true)
    }))

  test("a copied file is no work, whatever becomes of .gitignore", ({ commit, repo }) =>
    Effect.gen(function* () {
      commit(repo, ".worktreeinclude", ".env\n")
      write(`${repo}/.env`, "KEY=mine\n")
      const worktree = yield* create()
      commit(worktree.path, ".gitignore", "dist/\n")
      expect(yield* diff(worktree)).not.toContain("KEY=mine")
      expect((yield* release(worktree)).removed).toBe(true)
    }))
})

describe("the user's git", () => {
  test("may allow no bare repository that it comes upon", ({ git, home, repo }) =>
    Effect.gen(function* () {
      git(home, "clone", "--bare", repo, "bare.git")
      git(`${home}/bare.git`, "worktree", "add", `${home}/side`, "main")
      const { path } = yield* create()
      git(home, "config", "--global", "safe.bareRepository", "explicit")
      expect((yield* create({ dir: path, name: "bob" })).repo).toBe(repo)
      expect((yield* create({ dir: `${home}/side`, name: "cy" })).repo).toBe(`${home}/bare.git`)
    }))

  test("gives its hooks the user's locale and askpass", (box) =>
    Effect.gen(function* () {
      write(`${box.repo}/.git/hooks/post-checkout`, '#!/bin/sh\necho "$LC_ALL $GIT_ASKPASS" >~/seen\n', 0o755)
      yield* Effect.provide(create(), box.layer({ LC_ALL: "C.UTF-8", GIT_ASKPASS: "/bin/token" }))
      expect(fs.readFileSync(`${box.home}/seen`, "utf8")).toBe("C.UTF-8 /bin/token\n")
    }))
})
