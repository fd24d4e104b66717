import { eventually } from "./eventually.ts"
import type { Sandbox } from "./sandbox.ts"

export interface Top {
  readonly keys: (...keys: Array<string>) => Promise<string>
  readonly type: (text: string) => Promise<string>
  readonly screen: () => Promise<string>
  readonly shows: (text: string) => Promise<unknown>
}

/** `muster top` in an 80×24 pane of the session `top`, whose shell stays when it ends. */
export async function openTop(box: Sandbox): Promise<Top> {
  await box.tmux("new-session", "-d", "-s", "top", "-x", "80", "-y", "24", "-c", box.project, "sh")
  const keys = (...names: Array<string>): Promise<string> => box.tmux("send-keys", "-t", "top:", ...names)
  const screen = (): Promise<string> => box.tmux("capture-pane", "-p", "-t", "top:")
  const shows = (text: string): Promise<unknown> =>
    eventually(async () => {
      const shown = await screen()
      if (!shown.includes(text)) throw new Error(`top doesn't show "${text}":\n${shown}`)
      return true
    })
  const settings = Object.entries(box.env).map(([name, value]) => `export ${name}='${value}'`)
  await keys(`. ${box.write(`${box.root}/top.env`, settings.join("\n"))}; muster top; echo "ended $?"`, "Enter")
  await shows("listed")
  return { keys, screen, shows, type: (text) => keys("-l", text) }
}
