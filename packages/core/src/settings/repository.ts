import type { Path } from "@effect/platform"
import type { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../system/FileReader.ts"
import { Host, makeResolvePath } from "../system/Host.ts"

/** What a setting by repository has for one, which it may name by any of its real `paths`. */
export const ofRepository = <A>(
  setting: Readonly<Record<string, A>>,
  paths: ReadonlyArray<string>,
): Effect.Effect<ReadonlyArray<A>, FileError, FileReader | Host | Path.Path> =>
  Effect.gen(function* () {
    const [{ home }, reader, resolvePath] = [yield* Host, yield* FileReader, yield* makeResolvePath]
    const matching = yield* Effect.filter(Object.entries(setting), ([repo]) =>
      Effect.map(reader.realPath(resolvePath(repo, home)), (real) => real !== undefined && paths.includes(real)),
    )
    return matching.map(([, value]) => value)
  })
