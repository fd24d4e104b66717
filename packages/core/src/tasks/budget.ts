import { dollars } from "@muster/contracts"
import { Clock, Effect, Option, Schema } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { removePrivate, writePrivate } from "../system/privateFiles.ts"
import { readJson } from "../system/readJson.ts"
import { randomHex } from "../workers/names.ts"
import { costOfTask, isUncounted } from "./cost.ts"
import type { TaskRecord } from "./record.ts"
import { TaskStore } from "./TaskStore.ts"

/** A run's budgets: its own, and any that is given while it is the one at work. Each counts from when it was given. */

const Given = Schema.Struct({ id: Schema.String, usd: Schema.Number, at: Schema.Number })
export type GivenBudget = typeof Given.Type

/** What the run at work has spent of each, for one that takes over from it. */
const Kept = Schema.Array(Schema.Struct({ id: Schema.String, usd: Schema.Number, spent: Schema.Number }))

export const newBudget = (usd: number): Effect.Effect<GivenBudget> =>
  Effect.zipWith(randomHex, Clock.currentTimeMillis, (id, at) => ({ id, usd, at }))

const ENDING = ".budget"

/** Leaves a budget for whichever run holds this lock. */
export const postBudget = (lock: string, budget: GivenBudget): ReturnType<typeof writePrivate> =>
  writePrivate(`${lock}.${budget.id}${ENDING}`, JSON.stringify(budget))

/** Those from before `since` were for a run that has ended. */
export const takePostedBudgets = Effect.fnUntraced(function* (lock: string, since: number) {
  const [reader, folder] = [yield* FileReader, lock.slice(0, lock.lastIndexOf("/"))]
  const paths = (yield* reader.list(folder)).map(({ name }) => `${folder}/${name}`)
  const texts = yield* Effect.forEach(
    paths.filter((path) => path.startsWith(`${lock}.`) && path.endsWith(ENDING)),
    (path) => Effect.zipLeft(reader.readText(path), removePrivate(path)),
  )
  const given = texts.flatMap((text) => Option.toArray(Schema.decodeUnknownOption(Schema.parseJson(Given))(text)))
  return given.filter(({ at }) => at >= since)
})

export class RunBudgets {
  /** By its id: each budget, and what the run had spent when it was given. */
  private readonly budgets = new Map<string, { readonly usd: number; readonly from: number }>()
  /** By task: its cost when last seen. */
  private readonly costs = new Map<string, number>()
  private held: ReadonlyArray<string> = []
  private spent = 0
  private saved: string | undefined
  /** A task that has worked under a budget, with an agent that reports nothing. */
  private uncounted: string | undefined

  get isSet(): boolean {
    return this.budgets.size > 0
  }

  add({ id, usd }: Pick<GivenBudget, "id" | "usd">): void {
    if (!this.budgets.has(id)) this.budgets.set(id, { usd, from: this.spent })
  }

  /** For the run at work. `[]` as it ends well, so that none goes on with them. */
  readonly save = Effect.fnUntraced(function* (this: RunBudgets, lock: string, isOver: boolean = false) {
    const kept = isOver ? [] : [...this.budgets].map(([id, { usd, from }]) => ({ id, usd, spent: this.spent - from }))
    const text = JSON.stringify(kept)
    if (text !== this.saved) yield* writePrivate(`${lock}.spent`, text)
    this.saved = text
  })

  /** Goes on with those of the run that this one has followed, which was killed or has spent one. */
  readonly takeOver = Effect.fnUntraced(function* (this: RunBudgets, lock: string) {
    for (const { id, usd, spent } of (yield* Effect.orElseSucceed(readJson(`${lock}.spent`, Kept), () => [])) ?? [])
      this.budgets.set(id, { usd, from: this.spent - spent })
  })

  /** Counts what the tasks have cost since they were last seen, also those that the run has held until now. */
  readonly count = Effect.fnUntraced(function* (this: RunBudgets, held: ReadonlyArray<TaskRecord>) {
    const left = this.held.filter((id) => !held.some((task) => task.id === id))
    this.held = held.map(({ id }) => id)
    for (const task of [
      ...held,
      ...(this.isSet && left.length > 0 ? yield* (yield* TaskStore).list({ ids: left }) : []),
    ]) {
      const { costUsd = 0 } = costOfTask(task)
      this.spent += costUsd - (this.costs.get(task.id) ?? costUsd)
      this.costs.set(task.id, costUsd)
      if (this.isSet && task.state === "running" && isUncounted(task)) this.uncounted = task.name
    }
  })

  /** Why nothing more may be spent, if that is so. */
  get whySpent(): string | undefined {
    if (this.uncounted !== undefined)
      return `The run's budget can't be kept, as the agent of ${this.uncounted} doesn't report what it uses.`
    const over = [...this.budgets.values()].find(({ usd, from }) => this.spent - from >= usd)
    return (
      over && `The run's budget of ${dollars(over.usd)} is spent (${dollars(this.spent - over.from)} at list prices).`
    )
  }
}
