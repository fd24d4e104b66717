import { LaunchError, type ProcessError } from "@muster/contracts"
import { Effect } from "effect"
import type { LocalHttp } from "../../system/LocalHttp.ts"
import type { Remote } from "../abilities.ts"
import { array, number, object, string } from "../json.ts"
import { optionValue } from "../options.ts"
import { type Running, runningAs } from "./live.ts"
import { listRequests, refuse } from "./requests.ts"
import { ask } from "./server.ts"
import { findTranscript } from "./sessions.ts"

/** `--model` sets only the UI's choice. OpenCode 1.19 records a prompt for a model that it lacks, and says nothing. */
const modelOf = ({ server, argv }: Running): Effect.Effect<object | undefined, LaunchError | ProcessError, LocalHttp> =>
  Effect.gen(function* () {
    const name = optionValue(argv, /^(-m|--model)$/)
    if (name === undefined) return undefined
    const [providerID, modelID = ""] = name.split(/\/(.*)/s)
    const providers = array(object(yield* ask(server, "/config/providers")).providers).map(object)
    if (modelID in object(providers.find(({ id }) => id === providerID)?.models)) return { providerID, modelID }
    return yield* new LaunchError({
      message: `OpenCode has no model ${name}. It takes PROVIDER/MODEL, as \`opencode models\` lists them.`,
    })
  })

/** Messages go to the server, so they stay text, and leave a person's draft and an open dialog as they are. */
export const remote: Remote = {
  prepare: ({ record, process, home }, text) =>
    Effect.gen(function* () {
      const running = yield* runningAs(process)
      const { server, argv, startedAt } = running
      const known = record.agent_session_id
      const before = object(known === null ? undefined : yield* ask(server, `/session/${known}`))
      // Once this process has used the session, it goes on as it last did: a person may have chosen otherwise since.
      const isUsed = before.agent !== undefined && (number(object(before.time).updated) ?? 0) > startedAt
      const model = isUsed ? undefined : yield* modelOf(running)
      const agent = (isUsed ? undefined : optionValue(argv, /^--agent$/)) ?? string(before.agent)
      const id = string(before.id) ?? String(object(yield* ask(server, "/session", {})).id)
      return {
        session: { id, transcriptPath: yield* findTranscript(home, id) },
        send: Effect.andThen(
          ask(server, "/tui/select-session", { sessionID: id }),
          ask(server, `/session/${id}/prompt_async`, { model, agent, parts: [{ type: "text", text }] }),
        ),
      }
    }),
  interrupt: ({ process }) =>
    Effect.gen(function* () {
      const { server } = yield* runningAs(process)
      const asked = yield* listRequests(server)
      for (const id of Object.keys(object(yield* ask(server, "/session/status"))))
        yield* ask(server, `/session/${id}/abort`, {})
      // They would stay on the screen. Refusing one may have ended the next.
      yield* Effect.forEach(asked, (listed) => Effect.ignoreLogged(refuse(server, listed)))
    }),
}
