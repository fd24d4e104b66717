import { Effect, Option, Random, Schema } from "effect"
import { FileLock } from "../../system/FileLock.ts"
import { FileReader } from "../../system/FileReader.ts"
import { takeLock } from "../../system/patience.ts"
import { writePrivate } from "../../system/privateFiles.ts"
import { Blocked, type Repo, type Target } from "../Branches.ts"
import { mergesFolder, withdrawals } from "../receipts.ts"
import { blockedBy, type Outcome, type Source } from "../source.ts"
import { drive } from "./drive.ts"
import {
  dismiss,
  entriesIn,
  type Entry,
  folderOfLine,
  lineFor,
  Mail,
  readState,
  removeTicket,
  ticketsIn,
  watching,
} from "./files.ts"

/** What the owner of a change does with a line: joins it and waits, looks at it, or takes the change out. */

/** A target that moves during each of this many checks needs a quieter moment. */
const MOST_BUILDS = 20
const NEWLINE = 10

const decodeMail = Schema.decodeUnknownOption(Schema.parseJson(Mail))

/** Gives an effect that reads what has come since it last ran. */
const openMail = Effect.fnUntraced(function* (path: string) {
  const reader = yield* FileReader
  let offset = 0
  return Effect.gen(function* () {
    const size = (yield* reader.stat(path))?.size ?? offset
    const bytes = size > offset ? yield* reader.read(path, offset, size - offset) : undefined
    const whole = bytes?.subarray(0, bytes.lastIndexOf(NEWLINE) + 1)
    offset += whole?.length ?? 0
    return new TextDecoder()
      .decode(whole)
      .split("\n")
      .flatMap((row) => Option.toArray(decodeMail(row)))
  })
})

/** Whose change it is: a worker's, or one of muster's own. */
interface Applicant extends Pick<Source, "name" | "target" | "report"> {
  readonly id: string
  readonly branch: { readonly repo: Repo }
}

interface Owner<E, R> {
  /** Runs once the change is in the line. Nothing is checked for this owner's sake until it has ended. */
  readonly joined: Effect.Effect<unknown>
  /** The change has passed. It lands as this range unless that fails. */
  readonly allow: (range: { readonly commit: string; readonly base: string }) => Effect.Effect<void, E, R>
}

/** Waits in the target's line, and drives it whenever nobody else does. An interrupt takes the change out. */
export const throughLine = Effect.fnUntraced(function* <E, R>(
  source: Applicant,
  change: Omit<Entry, "ticket" | "name">,
  { joined, allow }: Owner<E, R>,
) {
  const line = yield* lineFor(source.branch.repo, source.target)
  const { folder, target } = line
  const ticket = `${source.id}.${(yield* Random.nextIntBetween(0, 2 ** 32)).toString(16)}`
  const file = `${folder}/${ticket}`
  yield* takeLock(`${file}.lock`)
  yield* Effect.addFinalizer(() => Effect.ignoreLogged(removeTicket(folder, ticket)))
  yield* writePrivate(`${file}.mail`, "")
  const [pause, newMail] = [yield* watching([`${file}.mail`]), yield* openMail(`${file}.mail`)]
  const entry: Entry = { ...change, ticket, name: source.name }
  yield* writePrivate(`${file}.entry`, JSON.stringify(entry))
  yield* joined

  const driving = Effect.gen(function* () {
    const [locks, lock] = [yield* FileLock, `${folder}/driver.lock`]
    if (!(yield* locks.tryAcquire(lock))) {
      yield* source.report("waiting", `${source.name} is in the line for ${target.into}.`)
      yield* locks.acquire(lock)
    }
    yield* drive(line, ticket)
  })
  const listening = Effect.gen(function* () {
    for (let builds = 1; ; yield* pause) {
      const isListed = (yield* (yield* FileReader).stat(`${file}.entry`)) !== undefined
      for (const mail of yield* newMail) {
        if (mail.kind === "outcome") return mail.outcome
        if (mail.kind === "progress") yield* source.report(mail.step, mail.text)
        else if (mail.kind === "ask") yield* Effect.zipRight(allow(mail), writePrivate(`${file}.yes`, mail.id))
        else if (++builds > MOST_BUILDS)
          return yield* new Blocked({ message: `${target.into} moved during each of ${MOST_BUILDS} tries. Try again.` })
      }
      if (!isListed)
        return yield* new Blocked({ message: `${source.name}'s place in ${folder} was deleted. Try again.` })
    }
  })
  const outcome: Outcome = yield* Effect.raceFirst(listening, Effect.zipRight(Effect.scoped(driving), Effect.never))
  return outcome
}, Effect.scoped)

/** Takes the worker out of every line, which ends a check of its work. A move of the target that has begun ends first. */
export const withdraw = Effect.fnUntraced(function* (repo: Repo, id: string, message: string) {
  yield* withdrawals.write(id, ((yield* withdrawals.read(id)) ?? 0) + 1)
  yield* repo.lock
  const lines = `${yield* mergesFolder}/lines`
  for (const { name } of yield* (yield* FileReader).list(lines))
    for (const ticket of yield* ticketsIn(`${lines}/${name}`, ".entry"))
      if (ticket.startsWith(`${id}.`))
        yield* dismiss(`${lines}/${name}`, ticket, blockedBy({ message, because: "withdrawn" }))
}, Effect.scoped)

/** By worker id: each one's place from 1, and whether a check is running on it. It runs no program. */
export const placesIn = Effect.fnUntraced(function* (root: string, target: Target) {
  const folder = yield* folderOfLine(root, target)
  const entries = yield* entriesIn(folder)
  const checking = entries.length === 0 ? [] : (yield* readState(folder)).checking
  return new Map(
    entries.map(({ ticket }, at) => [ticket.split(".")[0], { place: at + 1, checking: checking.includes(ticket) }]),
  )
})
