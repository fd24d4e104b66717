import { stripVTControlCharacters } from "node:util"

/** Controls, and the characters that reorder a line. */
const ACTED_ON = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu

/** Text from an agent or a user, with nothing left that a terminal would act on. */
export const safe = (text: string): string => stripVTControlCharacters(text).replace(ACTED_ON, "")

/** The same JSON, with each character that a terminal acts on as an escape. `JSON.stringify` does that only below U+0020. */
export const safeJson = (json: string): string =>
  json.replace(ACTED_ON, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)

export const toJson = (value: object): string => safeJson(JSON.stringify(value))
