import { type Session, SessionList } from "@muster/contracts"
import { AgentSessionScanner, checkAgentFilter, type SessionQuery } from "@muster/core"
import { layerHistory } from "@muster/node/history"
import { commandOn, type OutputOptions, remark, show } from "../output/run.ts"
import { remarkOnGaps } from "../output/skips.ts"
import { ago, colour, oneLine, shortPath, table } from "../output/text.ts"

/** Codex's ids begin with the time, and sessions of the same minute share their first eight characters. */
const SHORT_ID = 13
const TITLE_WIDTH = 60

const row = ({ id, agent, state, lastActiveAt, cwd, title }: Session): ReadonlyArray<string> => [
  oneLine(id.slice(0, SHORT_ID)),
  agent,
  state === null ? "" : (state === "waiting" ? colour.yellow : colour.green)(state),
  ago(lastActiveAt),
  shortPath(cwd ?? ""),
  oneLine(title ?? "", TITLE_WIDTH),
]

const inWords = ({ sessions }: SessionList): string =>
  sessions.length === 0
    ? "No sessions found."
    : table(["SESSION", "AGENT", "STATE", "ACTIVE", "DIRECTORY", "TITLE"], sessions.map(row))

export const sessions = commandOn(layerHistory())(function* (options: OutputOptions & SessionQuery) {
  yield* checkAgentFilter(options)
  const list = yield* (yield* AgentSessionScanner).sessions(options)
  yield* show(options, SessionList, list, inWords)
  yield* remarkOnGaps(list)
  if (!options.json && options.limit && list.sessions.length === options.limit) {
    yield* remark(`These are the newest ${options.limit}. --limit 0 lists all.`)
  }
})
