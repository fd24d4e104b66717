import { array, type JsonObject, object, string } from "../json.ts"
import { textsOf } from "../text.ts"

/** Known openings only: people paste XML too. */
const INJECTED =
  /^\s*(# AGENTS\.md instructions|<(environment_context|turn_aborted|user_instructions|INSTRUCTIONS|permissions instructions|recommended_plugins|user_shell_command|skill|subagent_notification)>)/
const IDE_CONTEXT = /^\s*# Context from my IDE[^]*?## My request for Codex:\s*/

const joined = (texts: ReadonlyArray<string>): string | undefined =>
  texts
    .map((text) => text.replace(IDE_CONTEXT, ""))
    .filter((text) => text !== "")
    .join("\n") || undefined

/**
 * The prompt that someone sent, if the record holds one. Codex writes a prompt twice, as model input and as an event:
 * only the event counts, except in pre-envelope rollouts, which have no events.
 */
export const promptOf = (record: JsonObject): string | undefined => {
  if (record.type === "message" && record.role === "user") {
    return joined(textsOf(record.content).filter((text) => !INJECTED.test(text)))
  }
  if (record.type !== "event_msg") return undefined
  const event = object(record.payload)
  if (event.type === "user_message") {
    const images = [...array(event.images), ...array(event.local_images)].map(() => "[image]")
    // Early versions announce injected context as an event too, marked by its `kind`.
    return (event.kind ?? "plain") === "plain" ? joined([...images, string(event.message) ?? ""]) : undefined
  }
  const item = object(event.item)
  return event.type === "item_completed" && item.type === "UserMessage" ? joined(textsOf(item.content)) : undefined
}

/** A compaction's summary is written as the model's answer (0.177), and then again in the `compacted` record. */
export const isSummary = (record: JsonObject): boolean => object(record.metadata).compaction_output === true
