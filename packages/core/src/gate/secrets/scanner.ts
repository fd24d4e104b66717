import { rules } from "@secretlint/secretlint-rule-preset-recommend"
import { Either, Encoding } from "effect"
import type { Addition } from "../Gatekeeper.ts"
import { isPlaceholder, looksRandom, passwordIn } from "./fakes.ts"

export interface Secret {
  /** One line of it. */
  readonly text: string
  /** What to call it, in words that give nothing away. */
  readonly label: string
}

interface Message {
  readonly messageId: string
  readonly data: Readonly<Record<string, string>>
}

/** What a rule of secretlint's uses. Its engine is left out: it sets every rule up anew for each file. */
interface Rule {
  readonly meta: { readonly id: string }
  create(
    context: {
      createTranslator(): (messageId: string, data: Message["data"]) => Message
      report(finding: { readonly message: Message }): void
    },
    options: object,
  ): { file(source: { readonly content: string; readonly filePath: string }): unknown }
}

/** One obeys comments, one reads files from the disk, and that for private keys misses several kinds. */
const LEFT_OUT = /-(filter-comments|gcp|privatekey)$/
const ALL: ReadonlyArray<Rule> = rules
const SCANNERS = ALL.filter(({ meta }) => !LEFT_OUT.test(meta.id))

/** No pattern sees more text at once, which bounds what it can spend on text that is made to be slow. */
const WINDOW = 256 * 1024
/** Longer than any key. */
const OVERLAP = 16 * 1024

/** The part that gives access, unless it only looks the part. */
const secretOf = ({ messageId, data }: Message): string | undefined => {
  const [found = ""] = Object.values(data)
  if (/Connection$|^BasicAuth$/.test(messageId)) return passwordIn(found)
  if (messageId === "AWSAccountID" || (messageId === "AWSAccessKeyID" && !/^A[KS]IA/.test(found))) return undefined
  const token = found.trim().replace(/^https:.*\/|^["']|["']$/g, "")
  return looksRandom(token) && !isPlaceholder(token) ? token : undefined
}

const PRIVATE_KEY = /-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,10}-----/
/** The keys of Ed25519 and X25519 take one line. Any other takes more than two. */
const SHORT_KEY = /^MC4CAQAwBQYDK2V.{49}$/

/** However the lines are quoted, escaped or indented. */
const privateKeysIn = (text: string): ReadonlyArray<string> =>
  text
    .split(PRIVATE_KEY)
    .slice(1)
    .flatMap((rest) => {
      const [block = ""] = rest.slice(0, OVERLAP).split("-----END", 1)
      const runs = block.replace(/\\+[nr]/g, "\n").match(/[A-Za-z0-9+/]+/g) ?? []
      const lines = runs.filter((run) => run.length >= 32)
      const body = lines.join("")
      if (body.length <= 128 && !SHORT_KEY.test(body)) return []
      const start = body.slice(0, 128)
      const bytes = Either.getOrElse(Encoding.decodeBase64(start), () => new Uint8Array())
      const isText = bytes.every((byte) => byte >= 9 && byte < 127)
      // The first line is much the same in every key.
      const own = lines.length === 1 ? [body.slice(-42)] : lines.slice(1)
      const random = [...new Set(own)].filter((line) => looksRandom(line, 16))
      return isText || random.length < own.length / 2 ? [] : random.slice(-1)
    })

/** Makes a function that finds keys by their form. It reads no configuration, and no comment turns it off. */
export const makeScanner = (): ((addition: Addition) => ReadonlyArray<Secret>) => {
  const messages: Array<Message> = []
  const context = {
    createTranslator: () => (messageId: string, data: Message["data"]) => ({ messageId, data }),
    report: ({ message }: { readonly message: Message }) => void messages.push(message),
  }
  const scanners = SCANNERS.map((rule) => ({
    label: `a credential (${rule.meta.id.replace(/^.*-rule-/, "")})`,
    handler: rule.create(context, { enableIDScanRule: true }),
  }))
  const scan = (content: string, filePath: string): ReadonlyArray<Secret> => [
    ...privateKeysIn(content).map((text) => ({ text, label: "a private key" })),
    ...scanners.flatMap(({ label, handler }) => {
      handler.file({ content, filePath })
      return messages.splice(0).flatMap((message) => {
        const text = secretOf(message)
        return text === undefined ? [] : [{ text, label }]
      })
    }),
  ]
  return ({ path, text }) =>
    Array.from({ length: Math.ceil(text.length / WINDOW) }, (_, at) => at * WINDOW).flatMap((start) =>
      scan(text.slice(start, start + WINDOW + OVERLAP), path),
    )
}
