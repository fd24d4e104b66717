import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import { expect, it } from "@effect/vitest"
import { Effect, FastCheck as fc } from "effect"
import { type Box, create, makeBox, prune, release } from "./fixtures/repository.ts"

/** Each is a line of shell, run at the top of the worktree. `$T` is a text that nothing else holds, and `$N` a number. */
const WRITES = [
  "echo $T >new$N.txt",
  "echo $T >>src/app.txt",
  'mkdir -p "a b/é$N" && echo $T >"a b/é$N/-x\n*"',
  "echo $T >\"$(printf 'caf\\351')$N\"",
  "ln -s $T link$N",
  "mkdir -p api && echo $T >>api/route.txt",
  "echo $T >>.env",
  "echo $T >>set-up.txt",
  "echo '#' $T >>book.nb",
  "echo $T >staged$N && git add staged$N && rm staged$N",
  "git update-index --assume-unchanged src/app.txt && echo $T >>src/app.txt",
  "git update-index --skip-worktree src/app.txt && echo $T >>src/app.txt",
  "mkdir -p src/.git && echo $T >src/.git/notes$N",
  "git init -q inner$N && cd inner$N && echo $T >file && git add . && git commit -qm Inner",
  "git worktree add -q build/side$N && echo $T >build/side$N/file",
  "mkdir -p lib && echo $T >lib/new$N.txt",
  "cd lib && test -e .git && echo $T >>lib.txt && git commit -qam Lib",
  "cd lib && test -e .git && echo $T >>lib.txt && git stash -q",
  "cd lib && test -e .git && git switch -qc side$N && echo $T >>lib.txt && git commit -qam Lib && git checkout -q -",
  "git switch -q --detach && echo $T >left$N && git add left$N && git commit -qm Left && git checkout -q -",
  "echo $T >ref$N && git add ref$N && git commit -qm Ref && git update-ref refs/worktree/$N HEAD && git reset -q --keep HEAD~1",
]
/** None of these loses a byte, and each may hide some from `git status`. */
const MOVES = [
  "git add -A && git commit -qm All",
  "git add -A",
  "git stash -qu",
  "git switch -q --detach",
  "git switch -qc other$N",
  "git branch -m renamed$N",
  "git config submodule.lib.ignore all",
  "git sparse-checkout set src",
  "git submodule -q deinit lib",
  "git -c sequence.editor='echo break >' rebase -qi HEAD",
  "rm .git",
]
const LAYOUTS = ["plain", "sparse", "submodule", "empty submodule", "bare", "moved"] as const

const scenario = fc.record({
  layout: fc.constantFrom(...LAYOUTS),
  worktrees: fc.array(
    fc.array(fc.tuple(fc.constantFrom(...WRITES), fc.subarray(MOVES, { maxLength: 2 })), {
      minLength: 1,
      maxLength: 2,
    }),
    { minLength: 4, maxLength: 4 },
  ),
})

/** Returns the checkout to spawn from. */
const arrange = ({ home, repo, git, commit, setup }: Box, layout: (typeof LAYOUTS)[number]) => {
  // Like a filter that strips a notebook's outputs.
  git(repo, "config", "--global", "filter.strip.clean", "sed /^#/d")
  const files = {
    ".gitattributes": "*.nb filter=strip\n",
    ".worktreeinclude": ".env\n",
    "book.nb": "cell\n",
    "api/route.txt": "route\n",
  }
  for (const [file, text] of Object.entries(files)) commit(repo, file, text)
  if (layout === "sparse") git(repo, "sparse-checkout", "set", "src")
  if (layout === "plain") setup("echo made >set-up.txt")
  if (layout.endsWith("submodule")) {
    git(home, "init", "lib")
    commit(`${home}/lib`, "lib.txt", "lib\n")
    git(repo, "submodule", "add", `${home}/lib`, "lib")
    git(repo, "commit", "-m", "Lib")
    if (layout === "empty submodule") git(repo, "submodule", "deinit", "lib")
  }
  if (layout !== "bare") return repo
  git(home, "clone", "--bare", repo, "bare.git")
  git(`${home}/bare.git`, "worktree", "add", "../trunk", "main")
  return `${home}/trunk`
}

/** Files, links, and what each git folder's refs, reflogs and index reach. An object that nothing reaches is lost. */
const FIND_TEXTS = `{
  find . -type l -exec readlink {} +
  grep -rah --exclude-dir=objects text- .
  find . -name HEAD -type f -not -path '*/logs/*' -not -path '*/refs/*' | while IFS= read -r head; do
    export GIT_DIR="\${head%/HEAD}" GIT_WORK_TREE=.
    git rev-list --objects --no-object-names --all --glob=refs/worktree --reflog --indexed-objects | git cat-file --batch
  done
} | grep -ao 'text-[0-9]*'`

const SEED = Number(process.env.MUSTER_SEED ?? 14)
const RUNS = Number(process.env.MUSTER_RUNS ?? 12)

it(
  "closing and pruning odd worktrees loses no byte that was written and isn't ignored",
  { timeout: RUNS * 20_000 },
  async () => {
    const outcomes = new Set<boolean>()
    const check = ({ layout, worktrees }: typeof scenario extends fc.Arbitrary<infer A> ? A : never) =>
      Effect.flatMap(makeBox, (box) =>
        Effect.gen(function* () {
          let count = 0
          const shell = (cwd: string, line: string) =>
            spawnSync("sh", ["-c", line], {
              cwd,
              encoding: "utf8",
              env: { ...box.env, N: `${++count}`, T: `text-${count}` },
            })
          const texts = () => new Set(shell(box.home, FIND_TEXTS).stdout.split("\n"))
          const dir = arrange(box, layout)
          const made = []
          for (const steps of worktrees) {
            const worktree = yield* create({ dir })
            // A line that git refuses is just one more odd state. Without a `.git` file, git would work on the main checkout.
            for (const line of steps.flat(2)) shell(worktree.path, `test -e .git && ${line}`)
            made.push(worktree)
          }
          const written = texts()
          if (layout === "moved") fs.renameSync(dir, `${box.home}/moved`)
          for (const worktree of made.slice(1))
            outcomes.add((yield* release(worktree, { dropEmptyBranch: true })).removed)
          yield* prune(layout === "moved" ? `${box.home}/moved` : dir)
          const left = texts()
          expect([...written].filter((text) => !left.has(text))).toEqual([])
        }).pipe(Effect.provide(box.layer())),
      ).pipe(Effect.scoped, Effect.provide(NodeFileSystem.layer), Effect.runPromise)
    await fc.assert(fc.asyncProperty(scenario, check), { seed: SEED, numRuns: RUNS, endOnFailure: true })
    // Keeping everything would pass too.
    expect(outcomes).toEqual(new Set([true, false]))
  },
)
