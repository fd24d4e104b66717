import type { Held } from "@muster/contracts"
import { Array, Effect } from "effect"
import { someOf } from "../../someOf.ts"
import type { Work } from "../Gatekeeper.ts"
import { type CopiedSecret, introducesSecret, secretsOfCopied } from "./copied.ts"
import { makeScanner, type Secret } from "./scanner.ts"

/** Once the work is held anyway, the target is asked about so many more, and the rest count as secret. */
const MOST_ASKED = 20
/** The scanner's patterns are slow, so past this a file is searched only for the copied values. */
const MOST_SCANNED = 5 * 1024 * 1024
/** No secret is shorter. */
const PREFIX = 6

const prefixHash = (text: string, at: number): number => {
  let hash = 0
  for (let next = at; next < at + PREFIX; next++) hash = (hash * 31 + text.charCodeAt(next)) & 0xfffff
  return hash
}

/** Goes through a text once, however many secrets there are. */
const makeSearch = (secrets: ReadonlyArray<CopiedSecret>): ((text: string) => ReadonlyArray<Secret>) => {
  const distinct = new Map(secrets.toReversed().map((secret) => [secret.text, secret]))
  const byPrefix = Array.groupBy(distinct.values(), ({ text }) => String(prefixHash(text, 0)))
  const isPrefix = new Uint8Array(0x100000)
  for (const { text } of secrets) isPrefix[prefixHash(text, 0)] = 1
  const isAt = ({ text: secret, isCommon }: CopiedSecret, text: string, at: number): boolean =>
    text.startsWith(secret, at) &&
    (!isCommon ||
      (!/\w/.test(text.charAt(at + secret.length)) &&
        introducesSecret(
          text
            .slice(Math.max(0, at - 40), at)
            .split("\n")
            .at(-1) ?? "",
        )))
  return (text) => {
    const found = new Set<Secret>()
    for (let at = 0; secrets.length > 0 && at + PREFIX <= text.length; at++) {
      const hash = prefixHash(text, at)
      if (isPrefix[hash] === 0) continue
      for (const secret of byPrefix[hash] ?? []) if (!found.has(secret) && isAt(secret, text, at)) found.add(secret)
    }
    return [...found]
  }
}

export const secretsIn = Effect.fnUntraced(function* <E>({ additions, copied, isPublic }: Work<E>) {
  const [scan, search] = [makeScanner(), makeSearch(copied.flatMap(secretsOfCopied))]
  const copiedPaths = new Set(copied.map(({ path }) => path))
  const [paths, labels] = [new Set<string>(), new Set<string>()]
  const answers = new Map<string, boolean>()
  let asked = 0
  const isSecret = Effect.fnUntraced(function* ({ text }: Secret) {
    if (!answers.has(text)) answers.set(text, (paths.size > 0 && ++asked > MOST_ASKED) || !(yield* isPublic(text)))
    return answers.get(text) === true
  })
  for (const { path, text } of additions) {
    const found = copiedPaths.has(path)
      ? [{ label: `${path} itself, which is copied in and not to be committed` }]
      : yield* Effect.map(
          Effect.findFirst([...search(text), ...scan({ path, text: text.slice(0, MOST_SCANNED) })], isSecret),
          Array.fromOption,
        )
    for (const { label } of found) {
      paths.add(path)
      labels.add(label)
    }
  }
  const held: Held = { reason: "secret", paths: [...paths], detail: `The work holds ${someOf([...labels])}.` }
  return paths.size === 0 ? undefined : held
})
