import type { AgentTerminal } from "../abilities.ts"
import { boxBetweenRules, footerOf, type Screen } from "../screen.ts"

/** The list of sessions at the left ends where a rule or a frame begins. */
const SIDEBAR = /^([^─╭╰│]{10,}│)(─{10}|╰─)/
/** Below a form or a list, some of which have a box like the conversation's. */
const KEY_HINT = /\benter (to )?(accept|select)\b|\besc (to )?cancel\b|\bany key close\b/

const cut = (screen: Screen, change: (line: string) => string): Screen => ({
  ...screen,
  lines: screen.lines.map((line) => change(line).trimEnd()),
  solid: screen.solid.map((line) => change(line).trimEnd()),
})

export const hasSidebar = ({ lines }: Screen): boolean => lines.some((line) => SIDEBAR.test(line))

export const withoutSidebar = (screen: Screen): Screen => {
  const width = screen.lines.flatMap((line) => SIDEBAR.exec(line)?.[1]?.length ?? []).at(-1)
  return width === undefined ? screen : cut(screen, (line) => line.slice(width))
}

/** What stands in the frame at the screen's foot, without that frame. Its top may be out of sight. */
export const inFrame = (screen: Screen): Screen | undefined => {
  const { lines } = screen
  if (!lines.at(-1)?.startsWith("╰─")) return undefined
  const top = lines.findLastIndex((line, at) => at < lines.length - 1 && !line.startsWith("│"))
  const inner = lines.slice(top + 1, -1).map((line) => line.replace(/^│ ?|\s*│$/g, ""))
  return { ...screen, lines: inner, solid: inner }
}

export const inputBox: AgentTerminal["inputBox"] = (whole) => {
  const screen = withoutSidebar(whole)
  const footer = footerOf(screen)
  if (footer === "" || inFrame(screen) || KEY_HINT.test(footer.replace(/\s+/g, " "))) return undefined
  const box = boxBetweenRules(screen, "❯!")
  return box?.marker === "!" && box.draft === "Execute shell command" ? { ...box, draft: "" } : box
}

/** Copilot CLI 1.0 holds its session before it asks for trust, and draws its box before it has loaded its tools. */
export const isLoading: AgentTerminal["isLoading"] = (screen) =>
  inputBox(screen) === undefined || /^ . Loading\b/m.test(footerOf(withoutSidebar(screen)))
