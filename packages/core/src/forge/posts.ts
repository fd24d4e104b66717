import type { Description } from "./Forge.ts"
import type { Authored } from "./ForgeDriver.ts"
import { inert, inertComment } from "./inert.ts"

/** What muster writes on a forge, and how it knows that again. */

/** The forges take 255 and 65,536. */
const TITLE_CHARACTERS = 240
const BODY_CHARACTERS = 60_000

const STATUS_MARK = "<!-- muster:status -->"
const keyMark = (key: string): string => `<!-- muster:key ${encodeURIComponent(key)} -->`

const clip = (text: string, most: number): string => {
  const characters = [...text.trim()]
  return characters.length > most ? `${characters.slice(0, most).join("")}…` : characters.join("")
}

const paragraphs = (...parts: ReadonlyArray<string | false>): string => parts.filter(Boolean).join("\n\n")

export const titleOf = (text: string): string => clip(inert(text.replace(/\s+/g, " ")), TITLE_CHARACTERS)

export const statusOf = (text: string): string => paragraphs(STATUS_MARK, clip(inertComment(text), BODY_CHARACTERS))

/** muster's own lines come first, where no open code fence can swallow them. */
export const bodyOf = ({ key, closes, body }: Description): string =>
  paragraphs(
    key !== undefined && keyMark(key),
    closes !== undefined && `Closes #${closes}`,
    clip(inert(body), BODY_CHARACTERS),
  )

/** Only at the very start: a person's reply may quote it. Anyone can type it, so the author counts too. */
export const isStatus = ({ body }: Authored): boolean => body.startsWith(STATUS_MARK)

export const hasKey = ({ body }: Authored, key: string | undefined): boolean =>
  key !== undefined && body.startsWith(keyMark(key))
