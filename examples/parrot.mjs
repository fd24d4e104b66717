// A made-up agent, whole: what muster needs to know of it, and below that its program, which repeats what it is told.
//
//   muster config set agents.parrot.module examples/parrot.mjs
//   muster spawn --agent parrot --wait "Hello"
import { appendFileSync, mkdirSync, readFileSync, realpathSync } from "node:fs"
import { homedir } from "node:os"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"

const FILE = fileURLToPath(import.meta.url)

/** @type {(word: string) => string} */
const quoted = (word) => `'${word.replaceAll("'", `'"'"'`)}'`

/** @type {import("agent-muster/core").Agent} */
export default {
  name: "parrot",
  label: "Parrot",
  home: { variable: "PARROT_HOME", fallback: "~/.parrot" },
  program: `${quoted(process.execPath)} ${quoted(FILE)}`,

  // One process for each turn. It has no `terminal`, so its workers are headless.
  headless: {
    launchArguments: ({ sessionId, args }) => [`--session=${sessionId}`, ...args],
    output: (known, { type, session, text }) => ({
      sessionId: typeof session === "string" ? session : known.sessionId,
      reply: type === "said" ? { text: String(text), outcome: "completed", denials: [] } : known.reply,
    }),
  },

  // How its transcript shows that a message has arrived, and that a turn has ended.
  turns: {
    signals: ({ type, text }) => {
      if (type === "heard") return [{ kind: "prompt", text: String(text) }]
      return type === "said" ? [{ kind: "ended", outcome: "completed", text: String(text) }] : []
    },
  },

  // For `sessions`, `show`, `search` and `usage`. Its files are `sessions/ID.jsonl`, where muster looks by default.
  history: {
    parser: () => ({
      entries: ({ type, text }) => {
        if (type === "heard") return [{ kind: "user", text: String(text) }]
        return type === "said" ? [{ kind: "reply", text: String(text) }, { kind: "end" }] : []
      },
    }),
    meter: {
      only: () => true,
      read: ({ type, session, timestamp, words }) => {
        const counts = { input: Number(words), output: Number(words), cacheWrite: 0, cacheRead: 0 }
        return type === "said" ? [{ kind: "response", key: `${session} ${timestamp}`, model: "polly", ...counts }] : []
      },
    },
  },
}

/**
 * One turn: the message is on standard input, and each record goes to the transcript and to standard output.
 * @type {() => void}
 */
const main = () => {
  const { session } = parseArgs({ options: { session: { type: "string" } } }).values
  const folder = join(process.env.PARROT_HOME ?? join(homedir(), ".parrot"), "sessions")
  mkdirSync(folder, { recursive: true })

  /** @type {(record: object) => void} */
  const write = (record) => {
    const line = `${JSON.stringify({ ...record, session, cwd: process.cwd(), timestamp: new Date().toISOString() })}\n`
    appendFileSync(join(folder, `${session}.jsonl`), line)
    process.stdout.write(line)
  }
  const text = readFileSync(0, "utf8")
  write({ type: "heard", text })
  write({ type: "said", text: `Squawk! ${text}`, words: text.trim().split(/\s+/).length })
}

if (process.argv[1] !== undefined && realpathSync(process.argv[1]) === FILE) main()
