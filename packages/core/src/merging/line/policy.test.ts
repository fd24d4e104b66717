import { expect, test } from "vitest"
import { Effect, Random } from "effect"
import { roundsFor, simulate } from "./fixtures/simulation.ts"

test.each([
  [1, [5, 20, 40, 66]],
  [4, [3, 10, 19, 31]],
])("100 changes, of which none, 2, 5 and 10 in 100 are bad, take few rounds of %i at once", (slots, most) => {
  const rounds = [0, 0.02, 0.05, 0.1].map((share) => roundsFor(share, slots, 20))
  rounds.forEach((count, at) => expect(count).toBeLessThanOrEqual(most[at]))
})

test("whatever happens, every good change lands once, no good one is blamed, and the target only moves to what passed", () => {
  for (let seed = 0; seed < 300; seed++) {
    const dice = Random.make(seed)
    const next = () => Effect.runSync(dice.next)
    const changes = Array.from({ length: 1 + Math.floor(next() * 25) }, (_, at) => `c${at}`)
    const some = (share: number) => changes.filter(() => next() < share)
    const [bad, conflicting] = [some(next() * 0.3), some(0.1)]
    const pairs = some(0.15)
      .map((one) => [one, changes[Math.floor(next() * changes.length)]])
      .filter(([a, b]) => a !== b)
    const isBad = (files) =>
      files.some((one) => bad.includes(one)) || pairs.some((pair) => pair.every((one) => files.includes(one)))
    const flaked = new Set()
    const cancelled = []
    const { landed, blamed, passes } = simulate({
      changes,
      slots: 1 + Math.floor(next() * 4),
      batch: next() < 0.2 ? 1 : 100,
      passes: (files) => !isBad(files) && (flaked.has(files.join()) || next() > 0.15 || !flaked.add(files.join())),
      between: (line) => {
        const leaving = line.waiting.filter((one, at) => (at === 0 && conflicting.includes(one)) || next() < 0.01)
        cancelled.push(...leaving)
        return { leaving, pushed: next() < 0.05 ? [`person${line.round}-${next()}`] : [] }
      },
    })
    const all = [...landed.flatMap(({ chain }) => chain), ...blamed.map(({ change }) => change), ...cancelled]
    expect(all.toSorted(), `seed ${seed}`).toEqual(changes.toSorted())
    for (const { files } of landed)
      expect([passes.has(files.join()), isBad(files)], `seed ${seed}`).toEqual([true, false])
    for (const { files } of blamed) expect(isBad(files), `seed ${seed}`).toBe(true)
    // Nothing overtakes, so nothing starves.
    const order = landed.flatMap(({ chain }) => chain)
    expect(order).toEqual(changes.filter((one) => order.includes(one)))
  }
})
