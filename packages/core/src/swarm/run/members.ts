import type { FileSystem } from "@effect/platform"
import { type FileError, SwarmRunError } from "@muster/contracts"
import { Effect, Schema } from "effect"
import { slug } from "../../agents/SwarmAgent.ts"
import { takeLock } from "../../system/patience.ts"
import type { FileReader } from "../../system/FileReader.ts"
import { readJson } from "../../system/readJson.ts"
import { nowIso } from "../../time.ts"
import { randomHex } from "../../workers/names.ts"
import { type Place, type Run, writeJson } from "./Run.ts"

/** An instance on one call path. */
const Member = Schema.Struct({
  id: Schema.String,
  name: Schema.String,
  /** The calling member's id; null for main. */
  caller: Schema.NullOr(Schema.String),
})
export type Member = typeof Member.Type

/** Who is called, and by whom. */
export interface Call {
  readonly member: Member
  /** The caller's name; null for main. */
  readonly callerName: string | null
}

/** In the order in which they got their ids. */
export const readMembers = ({ folder }: Place): Effect.Effect<ReadonlyArray<Member>, FileError, FileReader> =>
  Effect.map(readJson(`${folder}/instances.json`, Schema.Array(Member)), (members) => members ?? [])

export const writeMembers = (
  { folder }: Place,
  members: ReadonlyArray<Member>,
): Effect.Effect<void, FileError, FileSystem.FileSystem> => writeJson(`${folder}/instances.json`, members)

/** The members that `caller` reaches by these names. Those that have no id yet get one, for good. */
export const enrol = Effect.fnUntraced(function* (run: Place, caller: string | null, names: ReadonlyArray<string>) {
  if (names.length === 0) return []
  yield* takeLock(`${run.folder}/instances.lock`)
  const known = yield* readMembers(run)
  const members = [...known]
  const found: Array<Member> = []
  for (const name of names) {
    let member = members.find((one) => one.caller === caller && one.name === name)
    while (member === undefined) {
      const id = `${slug(name)}_${yield* randomHex}`
      if (members.some((one) => one.id === id)) continue
      member = { id, name, caller }
      members.push(member)
    }
    found.push(member)
  }
  if (members.length > known.length) yield* writeMembers(run, members)
  return found
}, Effect.scoped)

/** `state/<id>.json`. The gem's keys, whichever agent holds the session, and what is needed to count cost once. */
const MemberState = Schema.Struct({
  session: Schema.propertySignature(Schema.NullOr(Schema.String)).pipe(Schema.fromKey("claude_session_id")),
  /** The session's running totals, as far as they are in the log already. */
  counted: Schema.optional(Schema.Struct({ cost_usd: Schema.Number, tokens: Schema.Number })),
})
type MemberState = typeof MemberState.Type

/** Undefined until the member's first task. */
export const readState = (
  { folder }: Place,
  id: string,
): Effect.Effect<MemberState | undefined, FileError, FileReader> => readJson(`${folder}/state/${id}.json`, MemberState)

export const writeState = (
  { folder }: Place,
  { id, name, caller }: Member,
  state: MemberState,
): Effect.Effect<void, FileError, FileSystem.FileSystem> =>
  Effect.flatMap(nowIso, (updated_at) =>
    writeJson(`${folder}/state/${id}.json`, {
      instance_name: name,
      instance_id: id,
      calling_instance_id: caller,
      ...Schema.encodeSync(MemberState)(state),
      status: state.session === null ? "reset" : "active",
      updated_at,
    }),
  )

/** Makes `session` the one that a restore resumes. */
export const rememberSession = Effect.fnUntraced(function* (run: Place, member: Member, session: string | null) {
  if (session === null || session === (yield* readState(run, member.id))?.session) return
  yield* writeState(run, member, { session: session })
})

/** A member of the run and its caller, by the member's id. */
export const findCall = (run: Run, id: string): Effect.Effect<Call, FileError | SwarmRunError, FileReader> =>
  Effect.flatMap(readMembers(run), (members) => {
    const member = members.find((one) => one.id === id)
    if (member === undefined) {
      return new SwarmRunError({ message: `Run ${run.id} has no instance ${id}. Its instances.json lists the ids.` })
    }
    return Effect.succeed({ member, callerName: members.find((one) => one.id === member.caller)?.name ?? null })
  })
