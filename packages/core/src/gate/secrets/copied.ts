import { Either, Encoding } from "effect"
import { installedFolderOf } from "../junk.ts"
import { nameOf } from "../paths.ts"
import { isPlaceholder, looksRandom, passwordIn } from "./fakes.ts"
import type { Secret } from "./scanner.ts"

/**
 * The secrets of a file that muster copied in: what is random, and what has a secret's name. Every format of settings
 * puts a name before a value, so one reading serves for all, and for a file that its own parser would refuse.
 */

export interface CopiedSecret extends Secret {
  /** A plain word or a short one, which is the secret only where it is used as one. */
  readonly isCommon: boolean
}

/** A larger file is data or a build's output. */
const LARGEST = 1024 * 1024
const LONGEST_VALUE = 4096
const MOST_IN_A_LINE = 200
const NO_SETTINGS = /([.-]lock(\.\w+)?|\.(sum|map|min\.js|svg|pub|tsbuildinfo))$/
const PROGRAM = /\.([cm]?[jt]sx?|py|rb|php|go|rs|java|kts?|exs?)$/

const NAME =
  /(?<![\w.-])([A-Za-z_][\w.-]*)(?:["'\]]{0,2}[ \t]{0,40}(?:=>|:=|[=>]|:(?!\/\/))|["'],(?= ?["'])|(?<=\bpassword) (?=\S+\s*$))[ \t]*/g
const QUOTED = /^(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|`([^`]*)`)/

const SECRET_WORD =
  /(^|_)(\w*(secret|token|password|passwd|passphrase|apikey)|pwd|pass|pat|credentials?|auth|authorization|salt|pepper|(?<=_)key)(?=_|$)/
const SECRET_NAME = new RegExp(
  `${SECRET_WORD.source}(_(prod|production|live|staging|dev|test|old|new|base|value|\\d+))*$`,
)
const PUBLIC_NAME =
  /(^|_)(public|publishable)(_|$)|(^|_)(id|ids|arn|sha\d*|commit|digest|checksum|integrity|fingerprint|version|address|price|host|domain|bucket|name|path|file|dir|model|issuer|audience|header)$|(sort|cache|partition|primary|foreign|storage|project|site|routing|row|range|idempotency)_key$/

/** `apiKey`, `API-KEY` and `api.key` are all `api_key`. */
const plainName = (name: string): string =>
  name
    .slice(-80)
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/\W/g, "_")
    .toLowerCase()

/** Whether the text before a common word makes it a secret: a secret's name, or a URL's user. */
export const introducesSecret = (before: string): boolean =>
  /:\/\/[\w.-]*:$/.test(before) || (/[:=>,] *["'`]?$/.test(before) && SECRET_WORD.test(plainName(before)))

const isSecret = (name: string, value: string): boolean => {
  const isOpaque = value.length >= 12 && /^\S*$/.test(value) && /\d/.test(value) && /[a-z]/i.test(value)
  const isNamed = SECRET_NAME.test(name) || (isOpaque && SECRET_WORD.test(name))
  const isPlace = /^\w+:\/\/|^[.~]*\/[\w.-]+\/|\.(json|pem|key|p12|txt)$/.test(value)
  return isNamed && value.length >= 6 && !PUBLIC_NAME.test(name) && !isPlace && !isPlaceholder(value)
}

/** The ways in which programs read the value at the start of `rest`. */
const readingsOf = (rest: string, isProgram: boolean, isInList: boolean): ReadonlyArray<string> => {
  const quoted = QUOTED.exec(rest)
    ?.slice(1)
    .find((text) => text !== undefined)
  if (quoted !== undefined)
    return [quoted, quoted.replace(/\\([^nrt])/g, "$1")].map((text) => text.split("\\n")[0] ?? "")
  if (isProgram && !isInList) return []
  const [bare = ""] = rest.split(isInList ? /[\s&;"']/ : /\s[#;]|<\//, 1)
  return /^[{[][\s"']|^[|>][+-]?\s*$/.test(bare) ? [] : [bare.trim().replace(/^["']/, "")]
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i
/** OpenSSH begins every key alike, and Stripe's `pk_` is meant for pages. */
const PUBLIC_VALUE = /^(b3BlbnNzaC1|pk_(live|test)_|sha\d+-|AAAA[BC]3Nza)/

const isRandom = (token: string): boolean =>
  token.length >= 20 &&
  !UUID.test(token) &&
  !PUBLIC_VALUE.test(token) &&
  /[A-Za-z0-9]{12}/.test(token) &&
  looksRandom(token, Math.min(token.length * 0.4, 24))

interface Named {
  readonly name: string
  readonly text: string
}

const secretsInLine = (line: string, isProgram: boolean): ReadonlyArray<Named> => {
  const isComment = /^\s*(#|;|\/\/\s)/.test(line)
  const names = [...line.matchAll(NAME)].map(({ 0: whole, 1: name = "", index }) => ({
    name,
    start: index,
    end: index + whole.length,
  }))
  const named = names
    .filter(({ name }) => SECRET_WORD.test(plainName(name)))
    .slice(0, MOST_IN_A_LINE)
    .flatMap(({ name, start, end }) =>
      readingsOf(line.slice(end, end + LONGEST_VALUE), isProgram, /[?&;]/.test(line.charAt(start - 1)))
        .map((text) => ({ name, text: text.replace(/^(Bearer|Basic|token) /, "") }))
        .filter(({ text }) => isSecret(plainName(name), text) && !(isComment && /\s|^[a-z]*$/i.test(text))),
    )
  const passwords = (line.match(/:\/\/[^\s"']*/g) ?? []).flatMap((url) => passwordIn(url) ?? [])

  // A host is no secret, nor is a link in a comment. Elsewhere a URL's path may be one, as a webhook's is.
  const blank = (text: string): string => " ".repeat(text.length)
  const searched = line
    .replace(/:\/\/[^\s"']*/g, (url) =>
      isComment ? blank(url) : url.replace(/(?<=^:\/\/|@)[\w.-]+(?=[/?]|:\d|$)/g, blank).replaceAll("/", " "),
    )
    .replace(/\\[nr]/g, blank)
  let passed = 0
  const random = [...searched.matchAll(/[\w+/-]+/g)].flatMap(({ 0: text, index }) => {
    while ((names[passed]?.end ?? Infinity) <= index) passed++
    const name = names[passed - 1]?.name ?? ""
    return isRandom(text) && !PUBLIC_NAME.test(plainName(name)) ? [{ name, text }] : []
  })
  return [...named, ...passwords.map((text) => ({ name: names[0]?.name ?? "", text })), ...random]
}

const PUBLIC_BLOCK = /-----BEGIN (?:CERTIFICATE|[A-Z ]{0,10}PUBLIC KEY)-----[^-]*/g

/** Gives a name to the values of formats that have none. */
const withNames = (path: string, text: string): string => {
  if (/pgpass/.test(nameOf(path))) return text.replace(/^(?:[^:\n]*:){4}/gm, "password=")
  const isOneValue = /^[^\s=:]+$/.test(text.trim()) && /secret|token|passw|key/i.test(path)
  return isOneValue ? `secret=${text.trim()}` : text
}

/** As it is, and as a URL, a JSON string or a Kubernetes secret would hold it. */
const formsOf = (text: string): ReadonlyArray<string> => [
  text,
  Either.getOrElse(Encoding.encodeUriComponent(text), () => text),
  JSON.stringify(text).slice(1, -1),
  Encoding.encodeBase64(text).replace(/.?=+$/, ""),
]

export const secretsOfCopied = ({ path, text }: { path: string; text: string }): ReadonlyArray<CopiedSecret> => {
  if (text.length > LARGEST || text.includes("\0") || NO_SETTINGS.test(path) || installedFolderOf(path)) return []
  const lines = withNames(path, text)
    .replace(PUBLIC_BLOCK, "")
    .split(/[\r\n]+/)
  return [...new Set(lines)]
    .flatMap((line) => secretsInLine(line, PROGRAM.test(path)))
    .flatMap(({ name, text }) => {
      const isTellable = /^([A-Z_]{1,60}\d?|[a-z_.-]{1,40}|[a-z_]+([A-Z][a-z]+)+)$/.test(name) && !name.includes(text)
      const label = isTellable ? `the value of ${name} in ${path}` : `a value from ${path}`
      const isCommon = text.length < 8 || /^([A-Z]?[a-z]{1,15}|\d{1,11})$/.test(text)
      return (isCommon ? [text] : [...new Set(formsOf(text))]).map((form) => ({ text: form, label, isCommon }))
    })
}
