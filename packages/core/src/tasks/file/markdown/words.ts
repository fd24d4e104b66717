import type { Hold } from "../plan.ts"

/** What the words of a plan's headings and items mean. */

/** Only the start of a long line can say what its item is. */
const READ_LENGTH = 1000

/** The first line of a heading or an item, taken apart. */
export interface Head {
  /** Without its box. */
  readonly text: string
  /** Without emphasis and tags too, on one line. */
  readonly title: string
  readonly hasBox: boolean
  /** Kiro's star. */
  readonly isOptional: boolean
  /** spec-kit's `[P]`. */
  readonly isParallel: boolean
  readonly hold: Hold | undefined
  readonly id: Id | undefined
}

export interface Id {
  /** Alike for all ways to write it: `t1` for `T001`, `2.1` for `Task 2.1`, `phase 2`. */
  readonly key: string
  /** The word before the number, in lower case. */
  readonly word: string
  /** Such ids tell an order, which those of a tracker's tickets don't. */
  readonly isOrdinal: boolean
  /** How much of the title it takes. */
  readonly length: number
}

const BOX = /^(\d{1,9}[.)]\s+)?(?:\[([\sxX✓✔✗✘×~/>.!?-]{0,3}|✅)\](?![([])|([☐☑☒⬜])\ufe0f?)(\\?\*(?=\s))?\s*/u
const TAGS = /\[(?:P|US\d+\w?)\]/g

const STAGES =
  "phase|stage|milestone|sprint|wave|week|day|part|iteration|batch|round|fase|etapa|этап|фаза|阶段|フェーズ"
/** A number with what marks it as an id: a word such as "Task", or letters such as "T" or "US-". */
const NUMBER = String.raw`(?:(tasks?|steps?|story|(?:${STAGES})s?)\s*#?)?(\p{L}{1,8}[-_]?)??(\d{1,9}(?:\.\d{1,9}){0,5})([a-z]?)`
const LEADING_ID = new RegExp(String.raw`^[^\p{L}\p{N}#]{0,8}${NUMBER}([\].:)：]+|(?=\s|$))(?!\d)[\s:–—-]*`, "iu")

const idOf = ([whole = "", written = "", letters = "", digits = "", suffix = ""]: ReadonlyArray<
  string | undefined
>): Id => {
  const word = written.toLowerCase().replace(/s$/, "")
  const prefix = letters
    .toLowerCase()
    .replace(/[-_]/, "")
    .replace(/^task$/, "")
  const stage = /^(task|step|story|)$/.test(word) ? "" : `${word} `
  const key = stage + prefix + digits.replace(/\b0+(?=\d)/g, "") + suffix.toLowerCase()
  return { key, word: word || prefix || (letters && "task"), isOrdinal: /^(t|us|)$/.test(prefix), length: whole.length }
}

/** A bare number is an id only with a dot in it or a mark after it: "404 page" has none. */
const leadingId = (title: string): Id | undefined => {
  const match = LEADING_ID.exec(title)
  const [, word, letters, digits = "", , mark] = match ?? []
  const isName = letters !== undefined && letters !== letters.toUpperCase()
  return match && !isName && (word || letters || mark || digits.includes(".")) ? idOf(match) : undefined
}

const KINDS =
  "tasks?|items?|work|features?|enhancements?|improvements?|ideas|plans?|considerations|extensions|phases?|issues|things|stuff"
const phrase = (words: string): RegExp =>
  new RegExp(
    `^(?:(?:already|recently|currently|explicitly|all|${KINDS}) )?(?:${words})(?: (?:${KINDS}))?(?: \\d[\\d ]*)?$`,
  )

const HOLDS: ReadonlyArray<readonly [Hold, RegExp]> = [
  [
    "done",
    phrase(
      "done|completed|complete(?! [a-z])|finished|shipped|released|implemented|resolved|fixed|closed|archived|what s (?:done|working)",
    ),
  ],
  ["under-way", phrase("in progress|wip|doing|under ?way|in review|ready for review|in flight")],
  [
    "dropped",
    phrase(
      "(?:out of|not in|outside(?: of)?)(?: the)? scope(?: .*)?|non ?goals?|(?:won ?t|will not|don ?t|do not) (?:do|fix|have|implement|build)(?: .*)?|wontfix|not (?:doing|planned|included|needed|to do)(?: .*)?|what we(?: a?re)? not (?:doing|building)|cancell?ed|dropped|rejected|abandoned|obsolete|skip(?:ped)?|excluded|exclusions|n a",
    ),
  ],
  [
    "later",
    phrase(
      "deferred(?: (?:to|until|for) .*)?|postponed|(?:for |maybe )?later|not (?:now|yet)|(?:possible |potential )?future|some ?day|maybe|icebox|ideas|wish ?list|parking lot|parked|on hold|blocked|post mvp",
    ),
  ],
]

const NOTES = phrase(
  "(?:\\w+ )?(?:notes?|rules|constraints|conventions|guidelines|principles)|context|background|overview|summary|goals?|purpose|legend|key|format|references?|links|resources|risks|assumptions|(?:open )?questions|decisions|(?:table of )?contents|(?:tech )?stack|how to use(?: .*)?|instructions|learnings|dependencies|files",
)
const RULES = /\b(rules?|constraints|conventions|guidelines|principles|instructions|notes|important)\b/i
const CRITERIA = "acceptance(?: criteria)?|criteria|definition of done|done when|complete when|exit criteria"
const CRITERIA_HEADING = phrase(CRITERIA)
const CHECKLIST = phrase(
  "(?:success|completion) (?:criteria|metrics)|(?:automated|manual|final) verification|verification|(?:validation|verification|review|completion|testing) checklist|validation criteria",
)
const WORK = phrase("tasks?|steps|to ?dos?|action items|(?:next|implementation) steps")
const PRIORITIES: Readonly<Record<string, number>> = { critical: 2, urgent: 2, high: 1, medium: 0, low: -1 }

const bare = (text: string): string =>
  text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]+/gu, " ")
    .trim()
/** An item stays the same one when its emphasis, its marks or what it depends on change. */
export const identityOf = (title: string): string =>
  bare(title.replace(/\((depends|after|blocked)[^)]*\)/i, "")) || title

const holdIn = (phrases: ReadonlyArray<string>): Hold | undefined =>
  phrases.map((text) => HOLDS.find(([, pattern]) => pattern.test(bare(text)))?.[0]).find(Boolean)

/** "Phase 3: Ideas (later)" is three phrases. Each has to be nothing else, as "Blocked users" is a feature. */
const phrasesOf = ({ title, id }: Head): ReadonlyArray<string> =>
  title.slice(id?.length).split(/[:：()[\]/&,|]|\s[–—-]\s|\p{Extended_Pictographic}/u)

/** What an item says of itself: "~~Old~~", "✅ Old", "DONE: Old", "Old (deferred)". */
const markOf = (title: string, id: Id | undefined): Hold | undefined => {
  const rest = title.slice(id?.length)
  if (
    [title, rest].some(
      (text) => /^~~[^~]+~~\s*($|[^\p{Ll}\s])/u.test(text) && !/~~\s*\p{Lu}\p{Ll}/u.test(text.slice(2)),
    )
  )
    return "dropped"
  const asides = [
    /^([^:]{2,20}):/,
    /^[[(]([^\])]{2,40})[\])]/,
    /[[(]([^[(]{2,40})[\])]\W*$/,
    /\s[–—-]\s+(\P{Ll}{2,20})$/u,
  ]
  const said = holdIn(
    asides
      .flatMap((aside) => aside.exec(rest)?.[1] ?? [])
      .filter((text) => !/^\W*(skip|complete|maybe|ideas)\W*$/i.test(text) || text === text.toUpperCase()),
  )
  const isMarked = (marks: string): boolean => new RegExp(`^[${marks}]|[${marks}]\\ufe0f?$`, "u").test(title)
  return said ?? (isMarked("✅✔✓") ? "done" : isMarked("🚧🔄") ? "under-way" : undefined)
}

export const headOf = (line: string): Head => {
  const [box = "", number = "", inside, drawn, star] = BOX.exec(line) ?? []
  const text = number + line.slice(box.length)
  const start = text.slice(0, READ_LENGTH)
  const title = start
    .replace(TAGS, "")
    .replace(/\*+|(?<!\w)_+|_+(?!\w)/g, "")
    .replace(/\s+/g, " ")
    .trim()
  const [mark, id] = [(inside ?? drawn ?? "").trim(), leadingId(title)]
  const ticked: Hold = /[xX✓✔✅☑☒×]/u.test(mark) ? "done" : /[-~/.]/.test(mark) ? "under-way" : "later"
  const hold = /^[☐⬜]?$/u.test(mark) ? markOf(title, id) : ticked
  return { text, title, hasBox: box !== "", isOptional: star !== undefined, isParallel: /\[P\]/.test(start), hold, id }
}

/** These are also things to build, so they rule only as a whole heading. */
const PAST = /^(archive|changelog)$/

/** "Blocked & muted users" is a feature, and "Future work & notes" is not. */
const rulingPhrases = ({ title, id }: Head): ReadonlyArray<string> =>
  title
    .slice(id?.length)
    .split(/[:：()[\],|]|\s[–—-]\s|\p{Extended_Pictographic}/u)
    .flatMap((phrase) => {
      const parts = phrase.split(/[/&]/)
      return parts.every((part) => holdIn([part])) ? parts : parts.filter((part) => bare(part).includes(" "))
    })

/** What a heading or a list's label says of all that is under it. */
export const rulingOf = (head: Head): Hold | undefined => {
  const isMarked = head.hasBox || head.title.includes("~~") || (isStage(head) && /[✅✔✓]/u.test(head.title))
  return (isMarked ? head.hold : undefined) ?? (PAST.test(bare(head.title)) ? "done" : holdIn(rulingPhrases(head)))
}

const says =
  (pattern: RegExp) =>
  (head: Head): boolean =>
    phrasesOf(head).some((text) => pattern.test(bare(text)))
export const isNotes = (head: Head): boolean =>
  head.id === undefined && NOTES.test(bare(phrasesOf(head).find(bare) ?? ""))
export const isOnePhrase = (head: Head): boolean => phrasesOf(head).filter(bare).length === 1
export const isCriteria = says(CRITERIA_HEADING)
export const isWork = says(WORK)
export const isRules = ({ title }: Head): boolean => RULES.test(title)
export const isChecklist = (head: Head): boolean => !isStage(head) && says(CHECKLIST)(head)

/** "Phase 2", but also "Phase B" and "Final phase". */
export const isStage = ({ id, title }: Head): boolean =>
  id?.key.includes(" ") ||
  new RegExp(
    String.raw`^\W*((${STAGES}) ([A-Z]|[IVX]+|one|two|three)\b|(initial|first|next|last|final) phase\b|(now|next)$)`,
    "iu",
  ).test(title)

const IN_ORDER =
  /\b(top.to.bottom|in (this |the listed |the given )?order(?! to)|one at a time|sequentially|one (task|item) (per|at a time))\b/i

/** A line of prose says that the items go one after another. One about phases says nothing of what is within them. */
export const saysInOrder = (line: string): boolean => IN_ORDER.test(line) && !/\b(phases?|stages?|not)\b/i.test(line)

export const priorityNamed = (word: string): number | undefined =>
  Object.hasOwn(PRIORITIES, word.toLowerCase()) ? PRIORITIES[word.toLowerCase()] : undefined

export const priorityOf = ({ title }: Head): number | undefined => {
  const [, before, after] = /\b(\w+)[ -]priority\b(?!:)|\bpriority:? (\w+)/i.exec(title) ?? []
  return priorityNamed(before ?? after ?? "")
}

/** A line such as "**Status**: done", in the text of a task. */
export const statusIn = (text: string): Hold | undefined =>
  holdIn([/^[\s*_-]{0,20}status[*_\s]*:(.{0,40})$/im.exec(text)?.[1] ?? ""])

const CRITERIA_LABEL = new RegExp(String.raw`^(\s*)([-*+] |#+ )?[*_]*(?:${CRITERIA})[*_]*(?::[*_]*|$)(.*)$`, "i")
const LISTED = /^(\s*)(?:[-*+]|\d+[.)])\s+(?:\[.?\]\s*)?(.+)$/

/** What follows a label such as "Acceptance criteria:", on its line and in the list below it. */
export const criteriaIn = (text: string): ReadonlyArray<string> => {
  const criteria: Array<string> = []
  let deeperThan: number | undefined
  for (const line of text.split("\n")) {
    const [label, margin = "", bullet = "", rest = ""] = CRITERIA_LABEL.exec(line) ?? []
    const [, indent, listed] = LISTED.exec(line) ?? []
    if (label !== undefined) {
      deeperThan = /[-*+]/.test(bullet) ? margin.length : -1
      if (rest.trim() !== "") criteria.push(rest.trim())
    } else if (listed && deeperThan !== undefined && (indent?.length ?? 0) > deeperThan) criteria.push(listed)
    else if (line.trim() !== "") deeperThan = undefined
  }
  return criteria
}

/** Something that an item says it depends on: one id, or all from one to another. */
export interface Reference {
  readonly first: Id
  readonly last?: Id
  readonly written: string
  /** Its words can mean nothing else, so an id that the file lacks is a mistake. */
  readonly isFirm: boolean
}

const DEPENDS =
  /\b(?:(depends(?: only)?(?: on| upon)?|dependent on|dependenc(?:y|ies)|deps|blocked[ -]by|prerequisites?)|after|requires|needs)\b[*_ ]{0,4}(:?)[*_ [(]{0,6}/giu
const NEXT = new RegExp(String.raw`[*_\x60]{0,2}${NUMBER}(?![\p{L}\p{N}])[*_\x60]{0,2}(?: ?\([^()\n]{0,60}\))?`, "iuy")
const LINK = /\s{0,9}(?:(-|–|—|\.\.\.?|to\b|through\b)|,?\s{0,9}(?:and\b|&|\+|,|\/))\s{0,9}/iy

/** Undefined if the text says nothing of dependencies, not even that it has none. */
export const referencesIn = (text: string): ReadonlyArray<Reference> | undefined => {
  let references: Array<Reference> | undefined
  for (const { 0: opening, 1: firm, 2: colon, index } of text.matchAll(DEPENDS)) {
    const found: Array<Reference> = []
    let [at, isRange, word] = [index + opening.length, false, ""]
    if (firm && /^(none|nothing)\b/i.test(text.slice(at, at + 8))) references ??= []
    for (;;) {
      NEXT.lastIndex = at
      const match = NEXT.exec(text)
      if (match === null) break
      // In "phases 1 and 2", the word holds for both.
      word = match[1] ?? (match[2] ? "" : word)
      const id = idOf([match[0], word, ...match.slice(2)])
      LINK.lastIndex = at = NEXT.lastIndex
      const link = LINK.exec(text)
      // "After 3 tries" and "depends on 2 services" name nothing.
      const isBare = id.word === ""
      if (isBare && (!(firm || colon) || (link === null && /^ ?[\p{L}%]/u.test(text.slice(at, at + 2))))) break
      const from = isRange ? found.pop() : undefined
      found.push(from ? { ...from, last: id } : { first: id, written: match[0], isFirm: firm !== undefined })
      if (link === null) break
      at = LINK.lastIndex
      isRange = link[1] !== undefined
    }
    for (const reference of found) (references ??= []).push(reference)
  }
  return references
}
