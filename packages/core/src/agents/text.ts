import { array, object, string } from "./json.ts"

const ATTACHMENTS = new Map([
  ["image", "[image]"],
  ["input_image", "[image]"],
  ["local_image", "[image]"],
  ["document", "[document]"],
])

/** The texts of a content that is a string or a list of blocks. Images and documents are noted by a word. */
export const textsOf = (content: unknown): ReadonlyArray<string> =>
  typeof content === "string"
    ? [content]
    : array(content).flatMap(
        (block) => string(block) ?? string(object(block).text) ?? ATTACHMENTS.get(String(object(block).type)) ?? [],
      )

/** What stands between `<tag>` and `</tag>`. */
export const tagged = (text: string, tag: string): string | undefined => {
  const start = text.indexOf(`<${tag}>`)
  const end = text.indexOf(`</${tag}>`, start)
  return start === -1 || end === -1 ? undefined : text.slice(start + tag.length + 2, end)
}
