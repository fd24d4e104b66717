import type { Dialog, DialogStep, PendingCall } from "../abilities.ts"
import { press, questionDialog, unknownQuestion } from "../dialogs.ts"
import { array, type JsonObject, object, string } from "../json.ts"
import { type Screen, squeeze } from "../screen.ts"
import { AS_TEXT } from "./events.ts"

/** The form of the `ask_user` tool, one field at a time. */

const HINT = /enter accept ·.*esc cancel/
const OTHER = /^(• )?(Other \(type your answer|Type your answer)/

export const isForm = ({ lines }: Screen): boolean => HINT.test(lines.slice(-8).join(" ").replace(/\s+/g, " "))

const optionsOf = (field: JsonObject): ReadonlyArray<string> => {
  if (field.type === "boolean") return ["Yes", "No"]
  const { enumNames, enum: values, oneOf, anyOf } = field.type === "array" ? object(field.items) : field
  return array(enumNames ?? values ?? oneOf ?? anyOf).map((it) => string(it) ?? String(object(it).title))
}

/** The rows have no numbers and may wrap, so the cursor is known by its words. */
const moveTo = (options: ReadonlyArray<string>, wanted: number): DialogStep => ({
  steer: ({ label }) => {
    const drawn = squeeze(label.replace(/^[•✓] /, ""))
    const fitting = [...options.keys()].filter((at) => squeeze(options[at] ?? "").startsWith(drawn))
    const at = fitting.length === 1 ? fitting[0] : fitting.find((at) => squeeze(options[at] ?? "") === drawn)
    return at === wanted ? undefined : at !== undefined && at < wanted ? "Down" : "Up"
  },
})

export const formDialog = (screen: Screen, calls: ReadonlyArray<PendingCall>): Dialog => {
  const form = screen.lines.slice(
    Math.max(
      0,
      screen.lines.findLastIndex((line) => line.includes("needs information")),
    ),
  )
  const drawn = squeeze(form.join(""))
  const [call, other] =
    calls.length > 1 ? calls.filter(({ input }) => drawn.includes(squeeze(String(object(input).message)))) : calls
  const { message, requestedSchema } = object(call?.input)
  const fields = Object.entries(object(object(requestedSchema).properties)).map(([key, value]) => ({
    field: object(value),
    name: string(object(value).title) ?? key,
  }))
  // With several fields, their tabs have the open one in brackets.
  const [shown, twin] = fields.length > 1 ? fields.filter(({ name }) => drawn.includes(squeeze(`[${name}]`))) : fields
  if (!call || other || !shown || twin) return unknownQuestion(screen, form)
  const { field, name } = shown
  const options = optionsOf(field)
  const multiple = field.type === "array"
  const question = [string(message), fields.length > 1 && name, string(field.description)].filter(Boolean).join("\n")
  const write = (text: string): ReadonlyArray<DialogStep> => [
    options.length > 0 ? { steer: ({ label }) => (OTHER.test(label) ? undefined : "Down") } : { keys: ["C-u"] },
    { paste: /^\s*[!/]/.test(text) ? AS_TEXT + text : text, keys: ["Enter"] },
  ]
  const isUntouched = !form.some((line) => /^\s*❯?\s*✓ /.test(line))
  const choose: Dialog["choose"] = (indexes) => {
    if (multiple ? !isUntouched : indexes.length !== 1) return undefined
    return [...indexes.flatMap((at) => [moveTo(options, at), ...(multiple ? press("Space") : [])]), ...press("Enter")]
  }
  return {
    ...questionDialog({ question, options, ...(multiple && { multiple }) }),
    identity: `${call.id}:${name}`,
    choose: options.length > 0 ? choose : undefined,
    write: multiple ? undefined : write,
  }
}
