import type { ProcessError } from "@muster/contracts"
import { Effect } from "effect"
import { FileReader } from "../../system/FileReader.ts"
import { parseJson } from "../../system/lines.ts"
import type { LocalHttp, LocalServer } from "../../system/LocalHttp.ts"
import { removePrivate, writePrivate } from "../../system/privateFiles.ts"
import type { Dialog, DialogStep, Lookup } from "../abilities.ts"
import { questionsOf, requestDialog, summarize } from "../dialogs.ts"
import { array, type JsonObject, object } from "../json.ts"
import { ask } from "./server.ts"

/** What OpenCode asks of a person, as its server lists it. Each answer names its request, so it can reach no other. */

interface Listed {
  /** Where its answers go. */
  readonly path: string
  readonly request: JsonObject
}

export const listRequests = (server: LocalServer): Effect.Effect<ReadonlyArray<Listed>, ProcessError, LocalHttp> =>
  Effect.forEach(["/permission", "/question"], (list) =>
    Effect.map(ask(server, list), (all) =>
      array(all)
        .map(object)
        .map((request) => ({ path: `${list}/${String(request.id)}`, request })),
    ),
  ).pipe(Effect.map((lists) => lists.flat()))

const post = (server: LocalServer, path: string, body: object): ReadonlyArray<DialogStep> => [
  { act: ask(server, path, body) },
]

export const refuse = (
  server: LocalServer,
  { path, request }: Listed,
): Effect.Effect<unknown, ProcessError, LocalHttp> =>
  "questions" in request ? ask(server, `${path}/reject`, {}) : ask(server, `${path}/reply`, { reply: "reject" })

/** These are asked on top of the tool's own permission. */
const BESIDES = new Map([
  ["external_directory", "Outside its folder"],
  ["doom_loop", "Once more"],
])

const permissionDialog = (server: LocalServer, listed: Listed, call: JsonObject): Dialog => {
  const { id, permission, patterns, metadata } = listed.request
  const dialog = requestDialog(
    { tool: String(call.tool ?? permission), input: object(call.state).input ?? { patterns, ...object(metadata) } },
    post(server, `${listed.path}/reply`, { reply: "once" }),
  )
  const why = BESIDES.get(String(permission))
  return {
    ...dialog,
    identity: String(id),
    ...(why && { summary: summarize(`${why} (${array(patterns).join(", ")}), ${dialog.summary}`) }),
    deny: [{ act: refuse(server, listed) }],
  }
}

/** OpenCode takes all the answers of a request at once, so the earlier ones wait in the worker's folder. */
const questionDialog = (server: LocalServer, listed: Listed, folder: string): Lookup<Dialog> =>
  Effect.gen(function* () {
    const { id, questions } = listed.request
    const file = `${folder}/answers.json`
    const saved = object(parseJson((yield* (yield* FileReader).readText(file)) ?? ""))
    const given = saved.id === id ? array(saved.answers) : []
    const all = questionsOf({ tool: "question", input: { questions } })
    const { question, options, descriptions } = all[given.length] ?? { question: "", options: [] }
    const { multiple, custom } = object(array(questions)[given.length])
    const answer = (labels: ReadonlyArray<string>): ReadonlyArray<DialogStep> => {
      const answers = [...given, labels]
      return answers.length < all.length
        ? [{ act: writePrivate(file, JSON.stringify({ id, answers })) }]
        : [...post(server, `${listed.path}/reply`, { answers }), { act: removePrivate(file) }]
    }
    const labelsOf = (indexes: ReadonlyArray<number>): ReadonlyArray<string> =>
      indexes.flatMap((at) => options[at] ?? [])
    const write: Dialog["write"] = (text, indexes = []) => answer([...labelsOf(indexes), text])
    return {
      kind: "question",
      identity: `${String(id)}:${given.length}`,
      summary: summarize(question),
      question,
      options,
      descriptions,
      ...(multiple === true && { multiple }),
      choose: (indexes) => (indexes.length === 1 || multiple === true ? answer(labelsOf(indexes)) : undefined),
      ...(custom !== false && { write }),
      deny: [{ act: refuse(server, listed) }],
    }
  })

/** The oldest request of those sessions that still holds up a call. OpenCode 1.19 goes on listing an aborted turn's. */
export const openRequest = (
  server: LocalServer,
  busy: ReadonlyArray<string>,
  folder: string,
): Lookup<Dialog | undefined> =>
  Effect.gen(function* () {
    for (const listed of yield* listRequests(server)) {
      const { sessionID, tool, questions } = listed.request
      if (!busy.includes(String(sessionID))) continue
      const { messageID, callID } = object(tool)
      const path = `/session/${String(sessionID)}/message/${String(messageID)}`
      const { info, parts } = object(messageID === undefined ? undefined : yield* ask(server, path))
      if (object(object(info).time).completed !== undefined) continue
      const call = object(array(parts).find((part) => object(part).callID === callID))
      const isWhole = object(call.state).status === "running"
      return questions === undefined
        ? permissionDialog(server, listed, isWhole ? call : { tool: call.tool })
        : yield* questionDialog(server, listed, folder)
    }
    return undefined
  })
