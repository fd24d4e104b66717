import type { FileError } from "@muster/contracts"
import { Effect, Predicate } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import type { Launch, LaunchInput } from "../SwarmAgent.ts"

export const toml = (value: unknown): string => {
  if (Array.isArray(value)) return `[${value.map(toml).join(",")}]`
  if (!Predicate.isRecord(value)) return JSON.stringify(value).replaceAll("\x7f", "\\u007f")
  const entries = Object.entries(value).filter(([, item]) => item !== undefined)
  return `{${entries.map(([key, item]) => `${toml(key)}=${toml(item)}`).join(",")}}`
}

const profileName = (instanceId: string): string => `muster-${instanceId}`

export const profilePath = ({ home, instanceId }: Pick<LaunchInput, "home" | "instanceId">): string =>
  `${home}/${profileName(instanceId)}.config.toml`

/** A project's own `developer_instructions` outrank a profile's. */
const projectHasInstructions = ({ instance, home }: LaunchInput): Effect.Effect<boolean, FileError, FileReader> => {
  const steps = instance.directories[0].split("/")
  const folders = steps.map((_, at) => `${steps.slice(0, at + 1).join("/")}/.codex`).filter((path) => path !== home)
  return Effect.exists(folders, (folder) =>
    Effect.flatMap(FileReader, (files) => files.readText(`${folder}/config.toml`)).pipe(
      Effect.map((text = "") => /^\s*["']?developer_instructions\b/m.test(text)),
    ),
  )
}

/**
 * Gives Codex the instance's prompt where `ps` doesn't show it. Apart from an argument, 0.177 takes one only from a
 * profile in its home, and says nothing if that is missing. Where that could happen, the model is sent to a file.
 */
export const carryPrompt = (input: LaunchInput): Effect.Effect<Pick<Launch, "args" | "files">, FileError, FileReader> =>
  Effect.gen(function* () {
    const { prompt } = input.instance
    if (!prompt) return { args: [], files: {} }
    if (input.homeMayDiffer || (yield* projectHasInstructions(input))) {
      const path = `${input.stem}_prompt.md`
      const pointer = `Your instructions are in ${path}. Read all of it before anything else, and follow it.`
      return { args: ["-c", `developer_instructions=${toml(pointer)}`], files: { [path]: prompt } }
    }
    const files = { [profilePath(input)]: `developer_instructions = ${toml(prompt)}\n` }
    return { args: ["--profile", profileName(input.instanceId)], files }
  })
