import type { CheckState, ForgeCall } from "@muster/core/forge/Forge"
import type { ForgeDriver, RawCheck } from "@muster/core/forge/ForgeDriver"
import { Array, Effect, Schema } from "effect"
import { listOf } from "../api.ts"
import { type Connection, escapeRegExp } from "../connection.ts"
import { batched, inRepository, list, quote, whole } from "./graph.ts"

const Text = Schema.NullOr(Schema.String)

const Status = Schema.Struct({ context: Schema.String, state: Schema.String, description: Text })
const Run = Schema.Struct({
  databaseId: Schema.Int,
  name: Schema.String,
  conclusion: Text,
  title: Text,
  checkSuite: Schema.Struct({
    workflowRun: Schema.NullOr(
      Schema.Struct({ event: Schema.String, workflow: Schema.Struct({ name: Schema.String }) }),
    ),
  }),
})
type Run = typeof Run.Type

const contexts = list(
  ["StatusCheckRollup", "contexts"],
  `... on StatusContext { context state description }
   ... on CheckRun { databaseId name conclusion title checkSuite { workflowRun { event workflow { name } } } }`,
  Schema.Union(Status, Run),
)

export const CHECKED = `statusCheckRollup { id ${contexts.select()} }`
export const Checked = Schema.Struct({
  statusCheckRollup: Schema.NullOr(Schema.Struct({ id: Schema.String, contexts: contexts.page })),
})

const stateOf = (word: string | null): CheckState => {
  if (word === null || ["PENDING", "EXPECTED", "ACTION_REQUIRED", "STALE"].includes(word)) return "pending"
  return ["SUCCESS", "NEUTRAL", "SKIPPED"].includes(word) ? "passed" : "failed"
}

const keyOf = ({ name, checkSuite }: Run): string => `${checkSuite.workflowRun?.workflow.name ?? ""} / ${name}`

/** A commit keeps the runs that a later one of the same job cancelled or replaced. */
export const checksOf = (github: Connection, commit?: typeof Checked.Type | null): ForgeCall<ReadonlyArray<RawCheck>> =>
  Effect.gen(function* () {
    const rollup = commit?.statusCheckRollup
    const all = rollup ? yield* whole(github, rollup.id, contexts, rollup.contexts) : []
    const runs = Array.dedupeWith(
      all.filter((one) => "name" in one).toSorted((one, other) => other.databaseId - one.databaseId),
      (one, other) =>
        keyOf(one) === keyOf(other) && one.checkSuite.workflowRun?.event === other.checkSuite.workflowRun?.event,
    )
    return [
      ...all
        .filter((one) => "context" in one)
        .map(({ context, state, description }) => ({
          name: context,
          key: context,
          state: stateOf(state),
          summary: description ?? "",
          logId: null,
        })),
      ...runs.toReversed().map((run) => ({
        name: run.name,
        key: keyOf(run),
        state: stateOf(run.conclusion),
        summary: run.title ?? run.conclusion?.toLowerCase() ?? "",
        // A check run of GitHub's Actions has its job's id.
        logId: run.checkSuite.workflowRun === null ? null : String(run.databaseId),
      })),
    ]
  })

const Branch = Schema.Struct({
  protection: Schema.optional(
    Schema.Struct({
      required_status_checks: Schema.optional(
        Schema.Struct({ enforcement_level: Schema.optional(Schema.String), contexts: listOf(Schema.String) }),
      ),
    }),
  ),
})

const Rules = listOf(
  Schema.Struct({
    parameters: Schema.optional(
      Schema.Struct({ required_status_checks: Schema.optional(listOf(Schema.Struct({ context: Schema.String }))) }),
    ),
  }),
)

/** From a branch's protection and from rulesets. REST shows both to anyone who can read, and unchanged they are free. */
const readRequired = Effect.fnUntraced(function* ({ api, path }: Connection, name: string) {
  const branch = encodeURIComponent(name)
  const classic = (yield* api.find(`${path}/branches/${branch}`, Branch))?.protection?.required_status_checks
  const names = classic === undefined || classic.enforcement_level === "off" ? [] : [...classic.contexts]
  for (let page = 1; ; page++) {
    const rules = (yield* api.find(`${path}/rules/branches/${branch}?per_page=100&page=${page}`, Rules)) ?? []
    names.push(...rules.flatMap((rule) => rule.parameters?.required_status_checks ?? []).map(({ context }) => context))
    if (rules.length < 100) return names.map((one) => new RegExp(`^${escapeRegExp(one)}$`))
  }
})

const Ref = Schema.Struct({ name: Schema.String, target: Checked })

const Rolled = Schema.Struct({ statusCheckRollup: Schema.NullOr(Schema.Object) })
const Merged = Schema.Struct({
  pullRequests: Schema.Struct({
    nodes: listOf(Schema.Struct({ ...Rolled.fields, mergeCommit: Schema.NullOr(Rolled) })),
  }),
})

export const makeTargets = (github: Connection): Pick<ForgeDriver, "targets" | "precedents"> => ({
  targets: Effect.fnUntraced(function* (names) {
    const field = (name: string): string =>
      `ref(qualifiedName: ${quote(`refs/heads/${name}`)}) { name target { ... on Commit { ${CHECKED} } } }`
    return yield* Effect.forEach(yield* batched(github, names, field, Ref), ({ name, target }) =>
      Effect.all({
        name: Effect.succeed(name),
        required: readRequired(github, name),
        checks: checksOf(github, target),
      }),
    )
  }),
  precedents: Effect.fnUntraced(function* (branch) {
    const filter = `first: 5 states: MERGED baseRefName: ${quote(branch)} orderBy: { field: UPDATED_AT, direction: DESC }`
    const fields = `pullRequests(${filter}) { nodes { statusCheckRollup { id } mergeCommit { statusCheckRollup { id } } } }`
    return (yield* inRepository(github, fields, Merged)).pullRequests.nodes.map((one) => ({
      onHead: one.statusCheckRollup !== null,
      onMerge: Boolean(one.mergeCommit?.statusCheckRollup),
    }))
  }),
})
