/**
 * A test for whether bytes hold a word within their first `within`. It spares decoding and parsing the lines that
 * can't matter, and by Horspool's method it looks at about one byte in the word's length.
 */
export const containing = (word: string, within: number = Infinity): ((bytes: Uint8Array) => boolean) => {
  const needle = new TextEncoder().encode(word)
  const last = needle.length - 1
  const shifts = new Uint8Array(256).fill(needle.length)
  needle.subarray(0, last).forEach((byte, at) => (shifts[byte] = last - at))
  return (bytes) => {
    const limit = bytes.length < within ? bytes.length : within
    for (let end = last; end < limit; end += shifts[bytes[end] ?? 0] ?? 1) {
      let matched = 0
      while (matched <= last && bytes[end - matched] === needle[last - matched]) matched++
      if (matched > last) return true
    }
    return false
  }
}

/** FNV-1a, 32 bits. It tells contents apart; it is no defence against someone who wants a collision. */
export const checksum = (bytes: Uint8Array): number => {
  let sum = 0x811c9dc5 | 0
  for (let at = 0; at < bytes.length; at++) sum = Math.imul(sum ^ (bytes[at] ?? 0), 0x01000193)
  return sum >>> 0
}
