import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { copyFileSync, existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { eventually } from "./eventually.ts"
import { type ForgeServer, type Hand, handOn, type Json, type Person, restAt } from "./forgeHand.ts"
import { freePort } from "./postgres.ts"
import { REPOSITORY } from "./sandbox.ts"
import { handOver, NOBODY } from "./unprivileged.ts"

const INSTALLED = join(REPOSITORY, "e2e/forges/gitea/bin/gitea")
const PASSWORD = "s3cret-Pa55"
/** The least that muster needs. */
const SCOPES = "write:issue,write:repository,read:user,read:organization"
const PEOPLE: ReadonlyArray<Person> = ["self", "writer", "stranger"]
/** `self` is the administrator, and owns the organization `dev`. */
const LOGINS: Readonly<Record<Person, string>> = { self: "boss", writer: "writer", stranger: "stranger" }

/** Waits for one job and runs none of it. It fails with the log's lines that `outcome` gives, or passes without any. */
export type RunJob = (outcome: (context: Json) => ReadonlyArray<string> | undefined) => Promise<void>

/** A real Gitea on loopback. `writer` is a plain collaborator, as a bot's account would be. */
export interface Gitea extends ForgeServer {
  /** Makes a public repository in `dev`, with one commit on `main`. */
  readonly repository: (name: string) => Promise<Hand>
  /** Registers a runner of Actions for the label `here`, with the repository at this path. */
  readonly runner: (path: string) => Promise<RunJob>
  /** As in a crash. The next `start` has the same address and data. */
  readonly stop: () => Promise<void>
  readonly start: () => Promise<void>
  readonly dispose: () => Promise<void>
}

const settings = (root: string, port: number, pageSize: number): string => `
WORK_PATH = ${root}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://127.0.0.1:${port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[api]
MAX_RESPONSE_ITEMS = ${pageSize}
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = error
`

/** The server ends when the pipe to its shell closes, so a test that is killed leaves none behind. */
const UNTIL_PIPE_CLOSES = '"$@" & server=$!; read -r _; kill -KILL $server; wait $server'

async function registerRunner(url: string, token: string): Promise<RunJob> {
  const headers: Record<string, string> = { "content-type": "application/json" }
  const call = async (method: string, body: object): Promise<Json> => {
    const address = `${url}/api/actions/runner.v1.RunnerService/${method}`
    const response = await fetch(address, { method: "POST", headers, body: JSON.stringify(body) })
    if (!response.ok) throw new Error(`${method}: ${await response.text()}`)
    return response.json()
  }
  const { runner } = await call("Register", { name: "here", token, labels: ["here"] })
  Object.assign(headers, { "x-runner-uuid": runner.uuid, "x-runner-token": runner.token })
  return async (outcome) => {
    const { id, context } = await eventually(async () => (await call("FetchTask", {})).task)
    const [lines, time] = [outcome(context), new Date().toISOString()]
    const rows = (lines ?? ["Passed"]).map((content) => ({ time, content }))
    await call("UpdateLog", { taskId: id, rows, noMore: true })
    await call("UpdateTask", { state: { id, result: lines ? "RESULT_FAILURE" : "RESULT_SUCCESS", stoppedAt: time } })
  }
}

const VERDICTS = { approve: "APPROVED", changes: "REQUEST_CHANGES", comment: "COMMENT" }

/** A small `pageSize` makes short lists take several pages. */
export async function startGitea({ pageSize = 50 }: { readonly pageSize?: number } = {}): Promise<Gitea> {
  if (!existsSync(INSTALLED)) throw new Error("These tests need Gitea: run `node scripts/setupForges.mjs`.")
  const [root, port] = [mkdtempSync("/tmp/muster-gitea-"), await freePort()]
  const url = `http://127.0.0.1:${port}`
  // It refuses to run as root, and `nobody` may not be able to reach the checkout.
  const user = process.getuid?.() === 0 ? NOBODY : undefined
  const program = user === undefined ? INSTALLED : join(root, "gitea")
  if (user !== undefined) copyFileSync(INSTALLED, program)
  writeFileSync(join(root, "app.ini"), settings(root, port, pageSize))
  if (user !== undefined) handOver(root)
  const options = { cwd: root, env: { HOME: root, USER: "gitea", PATH: process.env.PATH }, ...user }
  const config = ["--config", join(root, "app.ini")]
  const run = (...args: Array<string>): string =>
    execFileSync(program, [...config, ...args], { ...options, encoding: "utf8", stdio: "pipe" })

  run("migrate")
  const tokens = new Map(
    PEOPLE.map((person) => {
      const login = LOGINS[person]
      const account = ["--username", login, "--password", PASSWORD, "--email", `${login}@example.com`]
      const more = [
        "--must-change-password=false",
        `--admin=${person === "self"}`,
        "--access-token",
        "--access-token-scopes",
        person === "self" ? "all" : SCOPES,
      ]
      return [person, /\b[0-9a-f]{40}\b/.exec(run("admin", "user", "create", ...account, ...more))?.[0]]
    }),
  )
  const tokenOf: Gitea["tokenOf"] = (person) => (person !== "nobody" && tokens.get(person)) || "0".repeat(40)
  const rest = restAt(`${url}/api/v1`, tokenOf)

  let stop = async (): Promise<void> => {}
  const start = async (): Promise<void> => {
    const argv = ["-c", UNTIL_PIPE_CLOSES, "sh", program, ...config, "web"]
    const shell = spawn("/bin/sh", argv, { ...options, stdio: ["pipe", "ignore", "ignore"] })
    const exited = once(shell, "exit")
    stop = async () => {
      shell.stdin.end()
      await exited
    }
    await eventually(() => rest("self", "GET", "user"))
  }
  await start()
  await rest("self", "POST", "orgs", { username: "dev" })

  const labels = new Map<string, number>()
  const gitea: Gitea = {
    url,
    root,
    rest,
    tokenOf,
    envOf: (person) => ({ GITEA_TOKEN: tokenOf(person) }),
    config: { forges: { home: { kind: "gitea", url } } },
    protect: (path, rule_name, { checks = [], approvals = 0, upToDate = false }) =>
      rest("self", "POST", `${path}/branch_protections`, {
        rule_name,
        enable_status_check: checks.length > 0,
        status_check_contexts: checks,
        required_approvals: approvals,
        block_on_outdated_branch: upToDate,
      }),
    block: (path, issue, index) => {
      const [, owner, repo] = path.split("/")
      return rest("writer", "POST", `${path}/issues/${issue}/dependencies`, { owner, repo, index })
    },
    review: (by, path, number, { verdict, body, lines = [] }) =>
      rest(by, "POST", `${path}/pulls/${number}/reviews`, {
        event: VERDICTS[verdict],
        body,
        comments: lines.map((one) => ({ path: one.file, new_position: one.line, body: one.body })),
      }),
    merge: (path, number) => rest("writer", "POST", `${path}/pulls/${number}/merge`, { Do: "squash" }),
    clearLabel: async (path, issue, name) => {
      const make = (): Promise<Json> => rest("writer", "POST", `${path}/labels`, { name, color: "#00aa00" })
      const id = labels.get(path + name) ?? (await make()).id
      labels.set(path + name, id)
      await rest("writer", "DELETE", `${path}/issues/${issue}/labels/${id}`)
    },
    repository: async (name) => {
      await rest("self", "POST", "orgs/dev/repos", { name, default_branch: "main" })
      await rest("self", "PUT", `repos/dev/${name}/collaborators/writer`, { permission: "write" })
      const hand = await handOn(gitea, `dev/${name}`, "main")
      // It takes no pull request until it has noticed the first push.
      await eventually(async () => !(await rest("self", "GET", hand.path)).empty)
      return hand
    },
    runner: async (path) =>
      registerRunner(url, (await rest("self", "POST", `${path}/actions/runners/registration-token`)).token),
    start,
    stop: () => stop(),
    dispose: async () => {
      await stop()
      rmSync(root, { recursive: true, force: true, maxRetries: 3 })
    },
  }
  return gitea
}
