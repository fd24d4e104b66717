/** `Tool` or `Tool(pattern)`. */
export interface Rule {
  readonly text: string
  readonly tool: string
  readonly pattern: string | undefined
}

/**
 * The rules in a list whose entries may each hold several, between commas or spaces.
 * An entry that ends inside parentheses is joined to the next: YAML cuts an unquoted `[Bash(a:*, b:*)]` in two.
 */
export const splitRules = (entries: ReadonlyArray<string>): ReadonlyArray<string> => {
  const rules: Array<string> = []
  let rule = ""
  let depth = 0
  let isEscaped = false
  for (const character of entries.join(",")) {
    if (depth === 0 && /[\s,]/.test(character)) {
      rules.push(rule)
      rule = ""
    } else {
      if (character === "(" && !isEscaped) depth++
      if (character === ")" && !isEscaped) depth = Math.max(0, depth - 1)
      rule += character
    }
    isEscaped = character === "\\"
  }
  return [...rules, rule].filter((text) => text !== "")
}

export const parseRule = (text: string): Rule | undefined => {
  const [, tool, pattern] = /^([^()\s]+)(?:\((.*)\))?$/s.exec(text) ?? []
  if (tool === undefined) return undefined
  const isWhole = pattern === undefined || ["", "*"].includes(pattern.trim())
  return { text, tool, pattern: isWhole ? undefined : pattern.trim().replace(/\\([()])/g, "$1") }
}

/** Whether all of `text` matches. `*` is any text, and so is `?` any one character if asked. Never backtracks far. */
export const matchesWildcard = (pattern: string, text: string, { anyOne = false } = {}): boolean => {
  let [at, position, star, resume] = [0, 0, -1, 0]
  while (position < text.length) {
    if (pattern[at] === "*") [star, resume] = [at++, position]
    else if (pattern[at] === text[position] || (anyOne && pattern[at] === "?")) [at, position] = [at + 1, position + 1]
    else if (star >= 0) [at, position] = [star + 1, ++resume]
    else return false
  }
  return /^\**$/.test(pattern.slice(at))
}

/** `mcp__server` names all of that server's tools. */
export const namesTool = (rule: Rule, tool: string): boolean =>
  matchesWildcard(rule.tool, tool) || (/^mcp__(?!.*__)/.test(rule.tool) && tool.startsWith(`${rule.tool}__`))
