import { type AgentName, type Session, SessionId } from "@muster/contracts"
import { Effect } from "effect"
import { AgentSessionScanner, type SessionQuery } from "../../history/AgentSessionScanner.ts"
import { ProjectCatalog } from "../../history/ProjectCatalog.ts"
import { type ContractCase, expectEqual, expectTrue } from "./case.ts"

/** What every `ProjectCatalog` must do. */
export const projectCatalogContract: ReadonlyArray<ContractCase<ProjectCatalog>> = [
  {
    name: "lists what was added, sorted and once each",
    run: Effect.gen(function* () {
      const catalog = yield* ProjectCatalog
      yield* expectEqual(yield* catalog.list, [])
      yield* Effect.forEach(["/b", '/a "é"\n', "/b"], catalog.add)
      yield* expectEqual(yield* catalog.list, ['/a "é"\n', "/b"])
      yield* expectEqual([yield* catalog.has("/b"), yield* catalog.has("/b/c")], [true, false])
    }),
  },
  {
    name: "forgets what was removed, and takes it again",
    run: Effect.gen(function* () {
      const catalog = yield* ProjectCatalog
      yield* catalog.add("/a")
      yield* Effect.forEach(["/a", "/never-added"], catalog.remove)
      yield* expectEqual(yield* catalog.list, [])
      yield* catalog.add("/a")
      yield* expectEqual(yield* catalog.list, ["/a"])
    }),
  },
  {
    name: "loses none of many simultaneous additions",
    run: Effect.gen(function* () {
      const catalog = yield* ProjectCatalog
      const paths = [..."abcdefgh"].map((name) => `/${name}`)
      yield* Effect.forEach(paths, catalog.add, { concurrency: "unbounded" })
      yield* expectEqual(yield* catalog.list, paths)
    }),
  },
]

const day = (number: number): string => `2026-03-0${number}T00:00:00.000Z`

/** What the scanner's contract expects of the machine: these sessions, and of their directories only these. */
export const sampleHistory = (
  root: string,
): { readonly sessions: ReadonlyArray<Session>; readonly directories: ReadonlyArray<string> } => {
  const session = (id: string, agent: AgentName, folder: string, active: number): Session => ({
    id: SessionId.make(`${id}-0000-4000-8000-000000000000`),
    agent,
    cwd: `${root}/${folder}`,
    project: `${root}/${folder.replace(/\/.*/, "")}`,
    branch: null,
    title: `Work in ${folder}`,
    lastActiveAt: day(active),
    transcriptPath: `${root}/${id}.jsonl`,
    state: null,
  })
  return {
    sessions: [
      session("aaaa1111", "claude", "shop", 1),
      session("aaaa2222", "codex", "shop", 2),
      session("bbbb1111", "codex", "blog", 3),
      session("cccc1111", "claude", "deleted", 4),
      session("dddd1111", "claude", "shop/.worktrees/fix", 5),
    ],
    directories: ["shop/.worktrees/fix", "blog"].map((folder) => `${root}/${folder}`),
  }
}

const idsOf = (query: SessionQuery): Effect.Effect<ReadonlyArray<string>, unknown, AgentSessionScanner> =>
  Effect.flatMap(AgentSessionScanner, (scanner) => scanner.sessions(query)).pipe(
    Effect.map(({ sessions }) => sessions.map(({ id }) => id.slice(0, 5))),
  )

/** For a scanner of `sampleHistory(root)` with an empty catalog. `root` is a real path outside any repository. */
export const agentSessionScannerContract = (
  root: string,
): ReadonlyArray<ContractCase<AgentSessionScanner | ProjectCatalog>> => [
  {
    name: "lists every session, newest first",
    run: Effect.gen(function* () {
      const { sessions } = yield* (yield* AgentSessionScanner).sessions()
      const comparable = ({ transcriptPath: _, ...rest }: Session): object => rest
      yield* expectEqual(sessions.map(comparable), sampleHistory(root).sessions.toReversed().map(comparable))
    }),
  },
  {
    name: "filters by agent, time and project before it applies the limit",
    run: Effect.gen(function* () {
      yield* expectEqual(yield* idsOf({ agent: "codex", limit: 1 }), ["bbbb1"])
      yield* expectEqual(yield* idsOf({ since: Date.parse(day(4)), limit: 0 }), ["dddd1", "cccc1"])
      yield* expectEqual(yield* idsOf({ project: `${root}/shop`, limit: 2 }), ["dddd1", "aaaa2"])
    }),
  },
  {
    name: "groups sessions into projects, without deleted directories and disposable worktrees",
    run: Effect.gen(function* () {
      yield* (yield* ProjectCatalog).add(`${root}/shop`)
      const { candidates } = yield* (yield* AgentSessionScanner).scan()
      const [blog, shop] = [`${root}/blog`, `${root}/shop`]
      yield* expectEqual(candidates, [
        { path: blog, title: "blog", sources: ["codex"], threadCount: 1, lastActiveAt: day(3), alreadyImported: false },
        {
          path: shop,
          title: "shop",
          sources: ["claude", "codex"],
          threadCount: 2,
          lastActiveAt: day(2),
          alreadyImported: true,
        },
      ])
    }),
  },
  {
    name: "leaves out the host's own worktree folders",
    run: Effect.gen(function* () {
      const { candidates } = yield* (yield* AgentSessionScanner).scan({ worktreeDirs: [`${root}/blog`, `${root}/sh`] })
      yield* expectEqual(
        candidates.map(({ title }) => title),
        ["shop"],
      )
    }),
  },
  {
    name: "finds a session by a unique prefix, and names the rivals of an ambiguous one",
    run: Effect.gen(function* () {
      const scanner = yield* AgentSessionScanner
      yield* expectEqual((yield* scanner.find("aaaa2")).agent, "codex")
      const { message } = yield* Effect.flip(scanner.find("aaaa"))
      yield* expectTrue(message.includes("aaaa1111") && message.includes("aaaa2222"), `both ids in: ${message}`)
      for (const ref of ["eeee", ""])
        yield* expectEqual((yield* Effect.flip(scanner.find(ref)))._tag, "SessionNotFoundError")
    }),
  },
]
