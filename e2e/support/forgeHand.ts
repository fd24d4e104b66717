import * as NodeFileSystem from "@effect/platform-node/NodeFileSystem"
import * as NodePath from "@effect/platform-node/NodePath"
import { Forge, Host, type HostedRepository, type SettingsOptions } from "@muster/core"
import { ForgeHand, type ForgeHandService, layerSandboxMemory, layerSettingsMemory } from "@muster/core/testing/index"
import type { ForgeActions, Person, Protection, Review } from "@muster/core/testing/forge/ForgeHand"
import { layerFileReader, layerForge, layerProcessLauncher } from "@muster/node"
import { type Context, Effect, Layer, Record } from "effect"
import { execFile } from "node:child_process"
import { mkdtempSync } from "node:fs"
import { join } from "node:path"
import { promisify } from "node:util"
import { writeFile } from "./agents.ts"
import { eventually } from "./eventually.ts"

export type { Person }

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- a forge's JSON
export type Json = any

/** Calls a forge's REST API, and throws unless that succeeds. */
export type Rest = (by: Person, method: string, path: string, body?: object) => Promise<Json>

/** What differs between the forges. `path` is the repository's, in the API. */
export interface ForgeServer {
  /** Its front page. */
  readonly url: string
  /** A scratch folder, which the server removes. */
  readonly root: string
  readonly rest: Rest
  readonly tokenOf: (person: Person | "nobody") => string
  /** What muster and git need in their environment to act as this person, and in muster's settings. */
  readonly envOf: (person: Person | "nobody") => Readonly<Record<string, string>>
  readonly config: NonNullable<SettingsOptions["overrides"]>
  readonly protect: (path: string, branch: string, rules: Protection) => Promise<unknown>
  readonly block: (path: string, issue: number, blocker: number) => Promise<unknown>
  readonly review: (by: Person, path: string, number: number, review: Review) => Promise<unknown>
  readonly merge: (path: string, number: number) => Promise<unknown>
  /** Takes it off the issue if it is on, and makes sure that the repository has it. */
  readonly clearLabel: (path: string, issue: number, name: string) => Promise<unknown>
}

type Promised<Actions> = {
  readonly [Name in keyof Actions]: Actions[Name] extends (...args: infer Args) => Effect.Effect<infer A>
    ? (...args: Args) => Promise<A>
    : never
}

/** People and CI on one repository of a real forge, or of GitHub's stand-in. */
export interface Hand {
  readonly act: Promised<ForgeActions>
  /** A checkout. */
  readonly dir: string
  readonly target: string
  /** The repository in the API. */
  readonly path: string
  /** For git over HTTP, with this person's token in it. */
  readonly remoteOf: (person: Person) => string
  /** A scratch HOME, and a PATH. */
  readonly env: Readonly<Record<string, string>>
  /** Runs in the checkout. */
  readonly git: (...args: Array<string>) => Promise<string>
  /** `Forge`, and the repository, as a new process has them. */
  readonly open: (person: Person) => Promise<HostedRepository>
  readonly forgeOf: (person: Person | "nobody", env?: Readonly<Record<string, string>>) => Effect.Effect<ForgeService>
  /** For `forgeContract`. */
  readonly layer: Layer.Layer<ForgeHand>
}

type ForgeService = Context.Tag.Service<Forge>

export const run = <A, E>(effect: Effect.Effect<A, E>): Promise<A> => Effect.runPromise(effect)
export const failureOf = <A, E>(effect: Effect.Effect<A, E>): Promise<E> => run(Effect.flip(effect))

export const restAt =
  (api: string, tokenOf: ForgeServer["tokenOf"]): Rest =>
  async (by, method, path, body) => {
    const headers = { authorization: `token ${tokenOf(by)}`, "content-type": "application/json" }
    const response = await fetch(`${api}/${path}`, { method, headers, body: body && JSON.stringify(body) })
    const text = await response.text()
    if (!response.ok) throw new Error(`${method} ${path}: ${response.status} ${text}`)
    return text === "" ? undefined : JSON.parse(text)
  }

/** The real `Forge`, in an environment of nothing but `env`. */
export const forgeWith = (env: Record<string, string>, overrides: ForgeServer["config"]): Effect.Effect<ForgeService> =>
  Effect.provide(
    Forge,
    layerForge.pipe(
      Layer.provide(Layer.merge(layerProcessLauncher, layerSettingsMemory({ overrides }))),
      Layer.provide([NodeFileSystem.layer, NodePath.layer, layerFileReader, layerSandboxMemory]),
      Layer.provide(Host.layerMemory({ env, home: env.HOME, cwd: "/" })),
    ),
  )

const STATUSES = { pending: "pending", failed: "failure", passed: "success" }

/** Pushes a first commit to the new branch `target` of `repository`, and makes that the default. */
export async function handOn(server: ForgeServer, repository: string, target: string): Promise<Hand> {
  const { rest } = server
  const [path, home] = [`repos/${repository}`, mkdtempSync(join(server.root, "hand-"))]
  const base = { HOME: home, PATH: process.env.PATH ?? "" }
  const dir = join(home, "shop")
  writeFile(join(home, ".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n")
  const git = async (...args: Array<string>): Promise<string> => {
    const env = { ...base, ...server.envOf("writer") }
    return (await promisify(execFile)("git", ["-C", dir, ...args], { env })).stdout.trim()
  }
  const remoteOf = (person: Person, name: string = repository): string =>
    `${server.url.replace("://", `://git:${server.tokenOf(person)}@`)}/${name}.git`
  const fetchTip = (remote: string, branch: string): Promise<string> =>
    git("fetch", "-q", remote, `refs/heads/${branch}`)
  const commit = async (remote: string, branch: string, files: Readonly<Record<string, string>>): Promise<string> => {
    for (const [name, text] of Object.entries(files)) writeFile(join(dir, name), text)
    await git("add", ".")
    await git("commit", "-q", "-m", `Change ${branch}`)
    await git("push", "-q", remote, `HEAD:refs/heads/${branch}`)
    return git("rev-parse", "HEAD")
  }
  const forks = new Map<Person, string>()

  writeFile(join(dir, "README.md"), "# Shop\n")
  await git("init", "-q")
  await git("remote", "add", "origin", remoteOf("self"))
  await commit(remoteOf("writer"), target, {})
  await eventually(
    async () => (await rest("self", "PATCH", path, { default_branch: target })).default_branch === target,
  )

  const act: Hand["act"] = {
    openIssue: async (by, title, body) => (await rest(by, "POST", `${path}/issues`, { title, body })).number,
    editIssue: (by, issue, text) => rest(by, "PATCH", `${path}/issues/${issue}`, text),
    label: async (issue, name) => {
      await server.clearLabel(path, issue, name)
      await rest("writer", "POST", `${path}/issues/${issue}/labels`, { labels: [name] })
    },
    block: async (issue, blocker) => void (await server.block(path, issue, blocker)),
    comment: (by, number, body) => rest(by, "POST", `${path}/issues/${number}/comments`, { body }),
    close: (number) => rest("writer", "PATCH", `${path}/issues/${number}`, { state: "closed" }),
    read: async (number) => {
      const { title, body } = await rest("writer", "GET", `${path}/issues/${number}`)
      const comments: Array<Json> = await rest("writer", "GET", `${path}/issues/${number}/comments`)
      return { title, body, comments: comments.map((comment) => comment.body) }
    },
    fork: async (by) => {
      const remote = remoteOf(by, (await rest(by, "POST", `${path}/forks`, {})).full_name)
      forks.set(by, remote)
      // GitHub makes a fork after it has answered.
      await eventually(() => git("ls-remote", "--exit-code", remote))
      const fork = join(home, by)
      await git("init", "-q", fork)
      await git("-C", fork, "remote", "add", "origin", remote)
      await git("-C", fork, "remote", "add", "upstream", remoteOf(by))
      return fork
    },
    push: async (branch, files, { from = target, fork } = {}) => {
      const remote = (fork && forks.get(fork)) ?? remoteOf("writer")
      await fetchTip(remote, branch).catch(() => fetchTip(remoteOf("writer"), from))
      await git("checkout", "-q", "--detach", "FETCH_HEAD")
      return commit(remote, branch, files)
    },
    tipOf: async (branch) => {
      await fetchTip(remoteOf("writer"), branch)
      const [id = "", message = ""] = (await git("log", "-1", "--format=%H%x00%B", "FETCH_HEAD")).split("\0")
      return { id, message }
    },
    protect: async (rules) => void (await server.protect(path, target, rules)),
    report: (id, context, state, description) =>
      rest("writer", "POST", `${path}/statuses/${id}`, { context, state: STATUSES[state], description }),
    review: async (by, number, review) => void (await server.review(by, path, number, review)),
    merge: async (number) => void (await server.merge(path, number)),
  }

  const forgeOf: Hand["forgeOf"] = (person, env) =>
    forgeWith({ ...base, ...server.envOf(person), ...env }, server.config)
  const effects = Record.map(
    act as unknown as Record<string, (...args: Array<unknown>) => Promise<unknown>>,
    (action) =>
      (...args: Array<unknown>) =>
        Effect.promise(() => action(...args)),
  )
  const layer = Layer.succeed(ForgeHand, { ...effects, dir, target, forgeOf } as unknown as ForgeHandService)
  const open: Hand["open"] = (person) => run(Effect.flatMap(forgeOf(person), (forge) => forge.open(dir, target)))
  return { act, dir, target, path, env: base, git, open, remoteOf, forgeOf, layer }
}
