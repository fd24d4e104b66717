import { readFileSync } from "node:fs"
import type { SpawnRequest } from "@muster/contracts"
import { type Agent, type Sandbox } from "../../../e2e/support/index.ts"

/** A whole number below the one given, from the seed. */
export type Draw = (below: number) => number

export const pick = <A>(draw: Draw, choices: readonly [A, ...Array<A>]): A =>
  choices[draw(choices.length)] ?? choices[0]

/** One thing that a person may have set. */
interface Setting {
  readonly env?: Readonly<Record<string, string>>
  /** Claude Code: keys of settings.json, and bindings of the chat box. */
  readonly json?: object
  readonly bindings?: object
  /** Codex: lines of the `[tui]` table. */
  readonly tui?: string
}

const SETTINGS: Record<Agent, Readonly<Record<string, Setting>>> = {
  claude: {
    vim: { json: { editorMode: "vim" } },
    NO_COLOR: { env: { NO_COLOR: "1" } },
    "status line": { json: { statusLine: { type: "command", command: "echo '> mine'" } } },
    "Enter rebound": { bindings: { enter: "chat:newline", "ctrl+q": "chat:submit" } },
    "Escape rebound": { bindings: { escape: null, "ctrl+g": "chat:cancel" } },
    "stash rebound": { bindings: { "ctrl+s": null, "ctrl+n": "chat:stash" } },
    "no full screen": { json: { tui: "default" } },
    verbose: { json: { verbose: true, showTurnDuration: false } },
  },
  codex: {
    vim: { tui: "vim_mode_default = true" },
    NO_COLOR: { env: { NO_COLOR: "1" } },
    "status line": { tui: 'status_line = ["git-branch", "context-remaining"]' },
    "Enter rebound": { tui: 'keymap.composer.submit = "ctrl-q"\nkeymap.editor.insert_newline = "enter"' },
    "Escape rebound": { tui: 'keymap.chat.interrupt_turn = "alt-x"' },
    "F12 taken": { tui: 'keymap.global.open_transcript = "f12"' },
    "no full screen": { tui: "fullscreen_transcript = false" },
    shaded: { env: { PANE_STYLE: "fg=#d0d0d0,bg=#202020" } },
  },
}

const SIZES = [
  [40, 10],
  [40, 10],
  [50, 14],
  [80, 24],
  [120, 12],
  [200, 50],
] as const

/** Sizes the pane before the agent starts in it, at each launch. */
export const WRAPPER = `#!/bin/sh
[ -z "$TMUX_PANE" ] || tmux resize-window -t "$TMUX_PANE" -x "$PANE_COLUMNS" -y "$PANE_ROWS" \\; set-option -w -t "$TMUX_PANE" window-style "\${PANE_STYLE:-default}"
exec "$@"
`

export interface Setup {
  readonly request: SpawnRequest
  readonly description: string
}

/** Draws a worker's mode, settings and pane size, and writes an agent home of its own with those settings. */
export function drawSetup(box: Sandbox, draw: Draw, agent: Agent, name: string): Setup {
  const headless = draw(8) === 0
  const [columns, rows] = pick(draw, [...SIZES])
  const drawn = Object.entries(SETTINGS[agent]).filter(() => draw(3) === 0 && !headless)
  const merged = (part: "env" | "json" | "bindings"): object =>
    Object.assign({}, ...drawn.map(([, setting]) => setting[part]))
  const home = `${box.home}/homes/${name}`
  const usual = (path: string): string => readFileSync(`${box.home}/${path}`, "utf8")
  // Animations cost more CPU than all the rest.
  if (agent === "claude") {
    const settings = { ...JSON.parse(usual(".claude/settings.json")), prefersReducedMotion: true, ...merged("json") }
    box.write(`${home}/.claude.json`, usual(".claude.json"))
    box.write(`${home}/settings.json`, JSON.stringify(settings))
    box.write(
      `${home}/keybindings.json`,
      JSON.stringify({ bindings: [{ context: "Chat", bindings: merged("bindings") }] }),
    )
  } else {
    const tui = ["[tui]", "animations = false", ...drawn.flatMap(([, { tui }]) => tui ?? [])]
    box.write(`${home}/config.toml`, [usual(".codex/config.toml"), ...tui, ""].join("\n"))
  }
  const env = {
    [agent === "claude" ? "CLAUDE_CONFIG_DIR" : "CODEX_HOME"]: home,
    PANE_COLUMNS: String(columns),
    PANE_ROWS: String(rows),
    ...merged("env"),
  }
  return {
    request: { name, agent, headless, dir: box.project, worktree: false, env },
    description: headless ? "headless" : [`${columns}×${rows}`, ...drawn.map(([label]) => label)].join(", "),
  }
}
