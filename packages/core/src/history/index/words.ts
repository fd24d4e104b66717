/** Scripts that put no spaces between words, and pictures. Each such character is indexed as a word of its own. */
export const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー\p{sc=Hangul}\p{sc=Thai}\p{Extended_Pictographic}]`
const EACH_UNSPACED = new RegExp(UNSPACED, "gu")
/** A control character, so that no text has it already. */
const GAP = "\x1f"

/* eslint-disable no-control-regex -- these are what is removed */
const ESCAPES = /\x1b\[[\d;]*[A-Za-z]|[\0-\x08\x0b-\x1f]/g
/* eslint-enable no-control-regex */

/** Text as the index holds it. */
export const toIndexed = (text: string): string => {
  const plain = text.replace(ESCAPES, (found) => (found.length > 1 ? "" : " "))
  // Most text is Latin-1, for which this test is nearly free.
  return /[\u0100-\uffff]/.test(plain) ? plain.normalize().replace(EACH_UNSPACED, `${GAP}$&${GAP}`) : plain
}

export const fromIndexed = (text: string): string => text.replaceAll(GAP, "")
