/**
 * Forges act on what they read. A zero-width space in the right place stops that and leaves the text readable. It goes
 * into code too, since the same words may become a commit's message, in which a forge sees no Markdown.
 */

const GAP = "\u200b"

/** Control characters, and those that reorder text or spell it invisibly. */
export const UNSEEN = /(?![\n\t])\p{Cc}|[\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu

/** No e-mail address. */
const MENTION = /(?<![a-z\d])@(?=[^\s\u200b])/gi

const MARKUP = [
  MENTION,
  // A tag or a hidden comment, and an entity, which could spell any of these.
  /<(?=[a-z/!?])|&(?=#|\w+;)/gi,
  // An image, which is fetched unasked, and a link's definition, which isn't shown.
  /!(?=\[)|\](?=:)/g,
]

/** The references are broken, not the words before them: a Gitea can be given closing words of its own. */
const COMMANDS = [
  /(?:[#!]|gh-)(?=[*_~`[\\]*\d)/gi,
  /\/(?:issues|pulls?)(?=[\\/]+\d)/gi,
  // These would turn CI off.
  /\[(?=(?:skip|no)[ -](?:ci|actions)\]|(?:ci|actions)[ -]skip\])|skip-(?=checks:)/gi,
]

const breakAt = (text: string, patterns: ReadonlyArray<RegExp>): string =>
  patterns.reduce((sofar, pattern) => sofar.replace(pattern, `$&${GAP}`), text.replace(UNSEEN, ""))

/** For a comment on an issue, which can close nothing, so its links to pull requests stay links. */
export const inertComment = (text: string): string => breakAt(text, MARKUP)

/** For a commit's message, which is shown as plain text, so its trailers' addresses stay whole. */
export const inertMessage = (text: string): string => breakAt(text, [MENTION, ...COMMANDS])

/** Words that mention nobody, close nothing, skip no CI and hide nothing. */
export const inert = (text: string): string => breakAt(text, [...MARKUP, ...COMMANDS])
