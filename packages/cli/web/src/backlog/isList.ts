const ITEM = /^(?:[-*+]|\d+[.)]) /

/** Whether a text is a task file. A prompt with some points under it is still one task, unless they are tick boxes. */
export const looksLikeList = (text: string): boolean => {
  const lines = text.replace(/^```.*?^```/gms, "").split(/\r?\n/)
  const outer = lines.filter((line) => /^[^\s#]/.test(line))
  return (
    lines.filter((line) => /^\s*(?:[-*+]|\d+[.)]) \[[ xX]\]/.test(line)).length > 1 ||
    outer.some((line) => /^(?:tasks|defaults):/.test(line)) ||
    /^\s*(?:\[\s*)?\{\s*"/.test(text) ||
    (outer.length > 1 && outer.every((line) => ITEM.test(line)))
  )
}
