// Merges 20 workers (`--workers=N`), up to four at a time, through 200 kills (`--kills=N`, `--seed=N`), while a person
// commits and edits.
import { appendFileSync, existsSync, readFileSync } from "node:fs"
import { createInterface } from "node:readline"
import { setTimeout as pause } from "node:timers/promises"
import { Effect, Random } from "effect"
import { eventually, inSandbox, succeeded } from "../e2e/support/index.ts"
import { numberOption, report } from "./support/index.ts"

const [workers, kills, seed] = [numberOption("workers", 20), numberOption("kills", 200), numberOption("seed", 1)]
const diceOf = (name: string): ((below: number) => number) => {
  const random = Random.make(`${name} ${seed}`)
  return (below) => Effect.runSync(random.nextIntBetween(0, below))
}

const STRATEGIES = ["merge", "squash", "rebase"]
const SIGNALS = ["SIGKILL", "SIGKILL", "SIGKILL", "SIGTERM"] as const
/** Each worker passes alone. `left` and `right` don't pass together. */
const CHECK = "test ! -e left.txt -o ! -e right.txt"
const linesOf = (text: string): Array<string> => text.split("\n").filter(Boolean)

await inSandbox(
  async (box) => {
    const roll = diceOf("kills")
    for (const file of ["journal.txt", "draft.txt"]) box.write(file, "")
    await box.git("add", ".")
    await box.git("commit", "-m", "Start the journal")
    const names = ["left", ...Array.from({ length: workers - 1 }, (_, at) => `w${at}`)]
    for (const name of [...names, "right"]) {
      const { cwd } = succeeded(await box.muster("spawn", "--headless", "--json", "--name", name)).json.worker
      box.write(`${cwd}/${name}.txt`, `${name}\n`)
    }

    const person = { isAtWork: true, lines: new Array<string>(), commits: new Array<string>() }
    const working = (async (): Promise<void> => {
      const dice = diceOf("person")
      while (person.isAtWork) {
        const line = `line ${person.lines.length}`
        person.lines.push(line)
        for (const file of ["journal.txt", "draft.txt"]) appendFileSync(`${box.project}/${file}`, `${line}\n`)
        // Git refuses a commit while the target is being moved. The line then goes with the next one.
        if ((await box.run("git", "commit", "-m", line, "journal.txt")).code === 0) person.commits.push(line)
        await pause(dice(4000))
      }
    })()

    /** Node's debug log has a line for each subprocess, so a kill can follow any step, however busy the machine is. */
    const merge = async (
      batch: ReadonlyArray<string>,
      strategy: string,
      killAt = Infinity,
    ): Promise<{ steps: number; isKilled: boolean }> => {
      const check = `sleep 0.05; ${CHECK} && git rev-parse HEAD^{tree} >>~/passed`
      const { child, exited } = box
        .with({ env: { NODE_DEBUG: "child_process" } })
        .startMuster("merge", ...batch, "--commit", "--strategy", strategy, "--check", check)
      const [signal, delay] = [SIGNALS[roll(SIGNALS.length)], roll(15)]
      let [steps, isKilled] = [0, false]
      createInterface(child.stderr).on("line", (line) => {
        if (/^CHILD_PROCESS \d+: spawn/.test(line) && ++steps === killAt)
          setTimeout(() => (isKilled = child.kill(signal)), delay)
      })
      const { code, stdout } = await exited
      if (!isKilled && code !== (batch.includes("right") ? 1 : 0)) failures.push(stdout)
      return { steps, isKilled }
    }

    const failures: Array<string> = []
    let [killed, longest] = [0, 60]
    for (let [turn, done] = [0, 0]; done < workers; turn++) {
      const batch = names.slice(done, (done += 1 + (turn % 4)))
      const strategy = STRATEGIES[turn % STRATEGIES.length] ?? "merge"
      const due = Math.round(kills * Math.min(1, done / workers))
      // In rising order, so that most strike before the merge is through. Any that are left strike its repeats.
      const points = Array.from({ length: due - killed }, () => 1 + roll(longest)).sort((a, b) => a - b)
      for (const point of points) if ((await merge(batch, strategy, point)).isKilled) killed++
      while (done >= workers && killed < kills) if ((await merge(batch, strategy, 1 + roll(10))).isKilled) killed++
      longest = Math.min(200, Math.max(longest, (await merge(batch, strategy)).steps))
    }
    await merge(["right"], "merge")
    person.isAtWork = false
    await working

    const passed = new Set(linesOf(readFileSync(`${box.home}/passed`, "utf8")))
    const moves = linesOf(await box.git("reflog", "--format=%H %gs", "main")).filter(
      (move) => !/^\w+ commit/.test(move),
    )
    const fails = async (commit: string): Promise<boolean> =>
      linesOf(await box.git("ls-tree", "--name-only", commit, "left.txt", "right.txt")).length === 2
    const count = async <A>(items: ReadonlyArray<A>, isWrong: (item: A) => Promise<boolean>): Promise<number> =>
      (await Promise.all(items.map(isWrong))).filter(Boolean).length
    const subjects = linesOf(await box.git("log", "--format=%s", "main"))
    const isWhole = (file: string): boolean =>
      linesOf(readFileSync(`${box.project}/${file}`, "utf8")).join() === person.lines.join()
    const strays = linesOf(await box.git("status", "--porcelain")).filter(
      (row) => !/^ M (draft|journal)\.txt$/.test(row),
    )
    await eventually(() => {
      return box.processes().length === 0
    })

    const NONE = { atMost: 0 }
    for (const failure of [...failures, ...strays]) console.log(failure.trimEnd())
    report("kills", killed)
    report("moves of the target", moves.length)
    report("the person's commits", person.commits.length)
    report("merges that failed though nothing killed them", failures.length, "", NONE)
    report(
      "workers whose work isn't on the target once",
      await count(
        names,
        async (name) =>
          subjects.filter((subject) => subject === `Work of ${name}`).length !== 1 ||
          !existsSync(`${box.project}/${name}.txt`),
      ),
      "",
      NONE,
    )
    report(
      "moves to files that had not passed, or fail",
      await count(
        moves,
        async (move) =>
          !passed.has(await box.git("rev-parse", `${move.slice(0, 40)}^{tree}`)) || fails(move.slice(0, 40)),
      ),
      "",
      NONE,
    )
    report(
      "commits of the person's that are lost",
      person.commits.filter((line) => !subjects.includes(line)).length,
      "",
      NONE,
    )
    report(
      "files of the person's that aren't whole",
      ["journal.txt", "draft.txt"].filter((file) => !isWhole(file)).length,
      "",
      NONE,
    )
    report("other changes in the checkout", strays.length, "", NONE)
    report(
      "worktrees left, beside the failing worker's",
      linesOf(await box.git("worktree", "list")).length - 2,
      "",
      NONE,
    )
    report("branches left, beside the failing worker's", linesOf(await box.git("branch")).length - 2, "", NONE)
  },
  { config: { max_workers: workers + 1 } },
)
