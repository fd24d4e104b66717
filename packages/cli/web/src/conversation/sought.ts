import { Option, Schema } from "effect"
import { revealMatch } from "./match.ts"

/** Where a conversation opens, if not at its end: a message, and in it some words or the call of this index. */
const Sought = Schema.Struct({
  message: Schema.String,
  match: Schema.optional(Schema.String),
  call: Schema.optional(Schema.Int),
})
export type Sought = typeof Sought.Type

/** The conversation's own, and none of a subagent's. */
export const messagesIn = (viewport: Element): Array<HTMLElement> => [
  ...viewport.querySelectorAll<HTMLElement>(":scope > * > article"),
]

const callsIn = (message: Element): Array<Element> =>
  [...message.querySelectorAll(".tool")].filter((call) => call.closest("article") === message)

/** Notes in the browser's history the call that a link leads away from, so that Back finds it. */
export const noteLeaving = (viewport: Element, clicked: EventTarget): void => {
  const link = clicked instanceof Element ? clicked.closest(".subagent > a") : null
  const message = messagesIn(viewport).find((one) => one.contains(link))
  if (message === undefined) return
  const call = callsIn(message).findIndex((one) => one.contains(link))
  history.replaceState({ message: message.dataset.id, call }, "")
}

export const leftAt = (): Sought | undefined => Option.getOrUndefined(Schema.decodeUnknownOption(Sought)(history.state))

/** What to bring into view, once the message is drawn. */
export const find = (viewport: Element, { match = "", call }: Sought): Element | Range | undefined => {
  const message = messagesIn(viewport).find(({ dataset }) => dataset.target)
  return message && ((call === undefined ? revealMatch(message, match) : callsIn(message)[call]) ?? message)
}
