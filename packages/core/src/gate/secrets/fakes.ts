/** Tells what a person made up from what a machine drew at random. */

/** Enough of any key to judge it by. */
const LONGEST_JUDGED = 400

const IN_ORDER = ["qwertyuiop", "asdfghjkl", "zxcvbnm", "1234567890", "deadbeef", "cafebabe"]
const SHOUTED =
  /EXAMPLE|SAMPLE|FAKE|DUMMY|TEST(ING)?|MOCK|YOUR|HERE|TOKEN|SECRET|ACCESS|PLACEHOLDER|REDACTED|INVALID|ONLY|REAL|KEY|NOT|FOR/g
const WORD = /[A-Z]?[a-z]{3,}|(?<![A-Za-z0-9])[A-Z]{3,12}(?![A-Za-z0-9])/g

const isPronounceable = (word: string): boolean =>
  /[aeiouy]/i.test(word) && !/[^aeiouy]{5}|q[^u]|[jz][^aeiouy]|[^aeioun][jxz]/i.test(word)

/** How many letters and digits are part of no word, run, count or repetition. */
const noiseIn = (text: string): number => {
  const lower = text.replace(/[A-Z]/g, (letter) => letter.toLowerCase())
  const isKnown = Array.from({ length: text.length }, (_, at) => !/[a-z0-9]/.test(lower.charAt(at)))
  for (const { 0: word, index } of [...text.matchAll(WORD), ...text.matchAll(SHOUTED)])
    if (isPronounceable(word)) isKnown.fill(true, index, index + word.length)
  for (let at = 0; at + 4 <= text.length; at++) {
    const four = lower.slice(at, at + 4)
    const step = (from: number, to: number): number => lower.charCodeAt(at + to) - lower.charCodeAt(at + from)
    const isCount = (start: number, stride: number): boolean =>
      Math.abs(step(start, start + stride)) <= 1 &&
      step(start, start + stride) === step(start + stride, start + 2 * stride)
    // `abc`, `a1b2c3`, `aabbcc`, and what was there before.
    if (isCount(0, 1)) isKnown.fill(true, at, at + 3)
    if (isCount(1, 1)) isKnown.fill(true, at + 1, at + 4)
    if (isCount(0, 2) && isCount(1, 2)) isKnown.fill(true, at, at + 6)
    if (lower.indexOf(four) < at || IN_ORDER.some((row) => row.includes(four))) isKnown.fill(true, at, at + 4)
  }
  return isKnown.filter((known) => !known).length
}

/** Whether at least `least` of its characters, and a quarter of them, can't be accounted for. */
export const looksRandom = (text: string, least: number = 7): boolean => {
  const judged = text.slice(0, LONGEST_JUDGED)
  return !/EXAMPLE|[eE]xample/.test(judged) && noiseIn(judged) >= Math.max(least, judged.length / 4)
}

const REFERENCE =
  /^(\$\{.*\}|\$\(.*\)|\$[A-Z_][A-Z_0-9]*|#?\{.*\}|<.*>|\[.*\]|%.*%|%\(?\w*\)?s|(op|vault):\/\/.*)$|\$\{\w+[}:]|\{\{/
const STAND_IN =
  /^(your\w*|here|change(me|it|this)?|replace(me)?|insert|example|sample|placeholder|todo|tbd|dummy|fake|mock|redacted|x{3,}|dev|development|local|test(ing)?|insecure|unsafe)$/
const STOCK =
  /^(my|the|a|some|db|app|api|user|super|top|pass(word|wd)?|pw|secret|token|key|admin|root|guest|default|postgres(ql)?|mysql|mongo|redis|minio|foo|bar|baz|none|null|true|false|empty|unset|keyboard|cat){0,3}$/

/** Whether a password or a token is one that stands in for the real one, or that everyone uses at home. */
export const isPlaceholder = (value: string): boolean => {
  if (REFERENCE.test(value.slice(0, LONGEST_JUDGED))) return true
  const spelled = value.replace(/p[a@4][s$5]{2}w[o0]rd/gi, "password").replace(/s[e3]cr[e3]t/gi, "secret")
  if (looksRandom(spelled)) return false
  const words = spelled
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .match(/[a-z]+/g)
  if (words === null) return noiseIn(value.slice(0, LONGEST_JUDGED)) < 4
  const isBare = words.length <= 2 && !/\d{4}/.test(value.replace(/1234\d*/, ""))
  return (
    words.some((word) => STAND_IN.test(word)) ||
    (isBare && STOCK.test(words.join(""))) ||
    /(.)\1{5}|abcdef|123456|\.\.\./i.test(value)
  )
}

const NOWHERE =
  /^([^.]*|127\.[\d.]+|0\.0\.0\.0|host\.docker\.internal|(.*\.)?(example\.\w+|example|localhost|local|test|invalid))$/i

/** The password in a URL, unless it is made up: on a host that isn't out there, any that isn't random. */
export const passwordIn = (url: string): string | undefined => {
  const [, user, password, host = ""] = /:\/\/([^\s:/@]{0,200}):([^\s/]{1,200})@([\w.-]{0,200})/.exec(url) ?? []
  if (password === undefined || password === user) return undefined
  const plain = password.replace(/%([2-7][\dA-F])/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)))
  if (isPlaceholder(plain)) return undefined
  const isChosen = plain.length >= 8 && /[a-z]/i.test(plain) && /\d/.test(plain)
  const isReal = NOWHERE.test(host) ? looksRandom(plain, 11) : isChosen || looksRandom(plain)
  return isReal ? password : undefined
}
