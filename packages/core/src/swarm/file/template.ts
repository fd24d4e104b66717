import { SwarmFileError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { makeResolvePath } from "../../system/Host.ts"
import { onDisk } from "../../system/privateFiles.ts"
import { DEFAULT_SWARM_FILE } from "./load.ts"

const TEMPLATE = `# Check this file with \`muster swarm validate\`, and run it with \`muster swarm\`.
version: 1
swarm:
  name: My team
  main: lead
  instances:
    lead:
      description: Plans the work and hands it out
      prompt: Have the developer make each change, and the reviewer check it before you report back.
      connections: [developer, reviewer]
      allowed_tools: [Read, Grep, Glob]

    developer:
      description: Writes the code and its tests
      allowed_tools: [Read, Grep, Glob, Edit, Write, "Bash(git diff:*)", "Bash(npm test:*)"]
      disallowed_tools: ["Bash(git push:*)", "Read(.env)"]

    reviewer:
      description: Looks for mistakes in a change, and edits nothing
      # provider: codex
      allowed_tools: [Read, Grep, Glob, "Bash(git diff:*)"]
`

/** Writes a swarm file to start from, and gives its path. An existing file stays, unless `force`. */
export const initSwarm = Effect.fn("initSwarm")(function* (options: {
  readonly file?: string
  readonly force?: boolean
}) {
  const path = (yield* makeResolvePath)(options.file ?? DEFAULT_SWARM_FILE)
  if (!options.force && (yield* (yield* FileReader).stat(path)) !== undefined) {
    return yield* new SwarmFileError({ message: `${path} exists already. Pass --force to replace it.` })
  }
  yield* onDisk(path, (fs) => fs.writeFileString(path, TEMPLATE))
  return path
})
