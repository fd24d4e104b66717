// `merge` and `ls --changes` against plain git, in a repository of 10,000 files (`--files=N`) with 20 workers (`--workers=N`).
import { execFileSync } from "node:child_process"
import { inSandbox, succeeded } from "../e2e/support/index.ts"
import { MUSTER, numberOption, report, reportMeasurement, sideBySide } from "./support/index.ts"

const [files, workers, rounds] = [numberOption("files", 10_000), numberOption("workers", 20), numberOption("rounds", 7)]

/** What `muster merge` does: see that the work is committed, merge it aside, move the target, and tidy up. */
const PLAIN_MERGE = `set -e
  test -z "$(git -C .worktrees/plain status --porcelain)"
  git worktree add --quiet --detach .worktrees/scratch main
  git -C .worktrees/scratch merge --quiet --no-edit plain
  git merge --quiet --ff-only "$(git -C .worktrees/scratch rev-parse HEAD)"
  git worktree remove --force .worktrees/scratch
  git worktree remove .worktrees/plain
  git branch --quiet -d plain`
const PLAIN_STATUS = `for tree in .worktrees/*; do git -C "$tree" status --porcelain & done; wait`

await inSandbox(async (box) => {
  const where = { env: box.env, cwd: box.project }
  const sh = (script: string): unknown => execFileSync("sh", ["-ec", script], { ...where, stdio: "pipe" })
  let commits = 0
  const commitIn = (dir: string): unknown =>
    sh(`cd ${dir}; echo ${++commits} >>src/${commits % 100}/${commits % 100}.txt; git commit --quiet --all -m Edit`)
  for (let file = 0; file < files; file++) box.write(`src/${file % 100}/${file}.txt`, `line of ${file}\n`.repeat(40))
  sh("git add .; git -c gc.auto=0 commit --quiet -m Files; git gc --quiet; echo /.worktrees >>.git/info/exclude")

  // Git rereads the files that are no older than their index, as all are in a worktree of this very second.
  const afterWork = (name: string): void => {
    sh("sleep 1")
    for (const dir of [`.worktrees/${name}`, "."]) commitIn(dir)
  }
  const [plain, merge] = await sideBySide(
    [
      {
        ...where,
        prepare: () => (sh("git worktree add --quiet .worktrees/plain"), afterWork("plain")),
        executable: "/bin/sh",
        args: ["-c", PLAIN_MERGE],
      },
      {
        ...where,
        prepare: () => (
          sh('muster spawn --headless --name w; ln -sfn "$(muster path w)" .worktrees/w-now'),
          afterWork("w-now")
        ),
        args: [MUSTER, "merge", "w"],
      },
    ],
    rounds,
  )
  sh("rm .worktrees/w-now")
  reportMeasurement("the same steps in plain git", plain)
  reportMeasurement("muster merge", merge)
  report("merges that did not say so", merge.stdout.startsWith("Merged w into main") ? 0 : 1, "", { atMost: 0 })
  report("merge against plain git", merge.wallMs / plain.wallMs, "×", { atMost: 2 })

  // Each has a commit and is behind the target, and every other one has an uncommitted edit too.
  const dirs: Array<string> = []
  for (let at = 0; at < workers; at++)
    dirs.push(succeeded(await box.muster("spawn", "--headless", "--json")).json.worker.cwd)
  sh("sleep 1")
  for (const [at, dir] of [...dirs, "."].entries()) {
    commitIn(dir)
    if (at % 2 === 1) box.write(`${dir}/README.md`, "# Edited\n")
  }
  const [status, listing, changes] = await sideBySide(
    [
      { ...where, executable: "/bin/sh", args: ["-c", PLAIN_STATUS] },
      { ...where, args: [MUSTER, "ls"] },
      { ...where, args: [MUSTER, "ls", "--changes"] },
    ],
    rounds,
  )
  reportMeasurement(`git status in ${workers} worktrees at once`, status)
  reportMeasurement("muster ls", listing)
  reportMeasurement("muster ls --changes", changes)
  report(
    "workers not shown one ahead and behind",
    workers - (changes.stdout.match(/ -\d+ +1 +1\b/g)?.length ?? 0),
    "",
    { atMost: 0 },
  )
  report("ls --changes against git status", changes.wallMs / status.wallMs, "×", { atMost: 1.5 })
})
