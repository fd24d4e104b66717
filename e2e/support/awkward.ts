/** Text that an agent's input box, its arguments, tmux or a shell would take for something else. */
export const AWKWARD: Readonly<Record<string, (mark: string) => string>> = {
  "a leading !": (mark) => `!touch ran-${mark}`,
  "a leading /": (mark) => `/clear ${mark}`,
  "a leading -": (mark) => `--help ${mark}`,
  "a trailing backslash": (mark) => `${mark} C:\\`,
  "a trailing semicolon": (mark) => `${mark};`,
  "a trailing @mention": (mark) => `${mark} ask @READ`,
  "quotes and substitutions": (mark) => `it's "${mark}" $(touch ran-${mark}) \`touch ran-${mark}\` #{pane_id} $HOME`,
  "emoji, CJK and several lines": (mark) => `${mark} 👩‍💻 日本語\n\n  é second line\nthird\nfourth`,
}

/** Would end a bracketed paste early, submit what came before, and run the rest as a shell command. */
export const pasteBreakout = (mark: string): string =>
  `${mark} \x1b[31mred\x1b[0m \x1b[201~\r!touch ran-${mark}\r the end`

export const hundredKilobytes = (mark: string): string =>
  [mark, ...Array.from({ length: 2000 }, (_, line) => `line ${line} `.padEnd(50, "x"))].join("\n")
