import { type FileError, SwarmRunError } from "@muster/contracts"
import { Effect } from "effect"
import type { FileReader } from "../../system/FileReader.ts"
import type { Call } from "./log.ts"
import { readMembers } from "./members.ts"
import type { Run } from "./Run.ts"

/** A member of the run and its caller, by the member's id. */
export const findCall = (run: Run, id: string): Effect.Effect<Call, FileError | SwarmRunError, FileReader> =>
  Effect.flatMap(readMembers(run), (members) => {
    const member = members.find((one) => one.id === id)
    if (member === undefined) {
      return new SwarmRunError({ message: `Run ${run.id} has no instance ${id}. Its instances.json lists the ids.` })
    }
    return Effect.succeed({ member, callerName: members.find((one) => one.id === member.caller)?.name ?? null })
  })
