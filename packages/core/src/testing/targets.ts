import { Path } from "@effect/platform"
import { InvalidInputError } from "@muster/contracts"
import { Effect, Layer } from "effect"
import { Targets } from "../tasks/Targets.ts"
import { makeStep } from "../worktrees/layer.ts"
import { type GitNeeds, type GitState, requireCheckout } from "./git/MemoryGit.ts"

type Needs = GitNeeds | GitState

const locate = Effect.fnUntraced(function* (dir: string) {
  const { repo, top, branch } = yield* requireCheckout(dir)
  return { project: repo, top, within: (yield* Path.Path).relative(top, dir), branch }
})

/** On the in-memory git, in which `origin/main` is the remote's `main`. */
export const layerTargetsMemory: Layer.Layer<Targets, never, Needs> = Layer.effect(
  Targets,
  Effect.map(makeStep<Needs>(), (step) => ({
    locate: (dir) => step(locate(dir)),
    tip: Effect.fnUntraced(function* ({ repo, into, isShared }) {
      const name = isShared ? `origin/${into}` : into
      const tip = (yield* step(requireCheckout(repo))).repository.branches.get(name)
      return tip ?? (yield* new InvalidInputError({ message: `${repo} has no branch "${name}".` }))
    }),
    holds: (repo, tip, commit) =>
      Effect.map(step(requireCheckout(repo)), ({ repository }) => repository.contains(tip, commit)),
  })),
)
