import { type JsonObject, object, string } from "../json.ts"
import type { Opening, WireHost } from "../protocol.ts"
import { type Rpc, rpcErrorText } from "../Rpc.ts"
import { type Acp, allSent, causeOfError, LOGIN_REQUIRED, type Requests, type Sent, sent } from "./messages.ts"

const VERSION = 1
/** A login that takes longer than this is waiting for a person. */
const LOGIN_MS = 10_000

type Opened = Sent<Acp.NewSessionResponse & { readonly models: unknown }>

export interface Session {
  readonly id: string
  /** Another process could go on with it. */
  readonly lasts: boolean
  readonly model: string | undefined
  /** The name that the program gives itself. */
  readonly program: unknown
}

/** ACP's handshake. muster offers no files and no terminal, so the agent uses its own tools. */
export const openSession = (
  rpc: Rpc,
  { cwd, resume, model }: Opening,
  link: WireHost,
  opened: (session: Session) => void,
): void => {
  let logins: ReadonlyArray<Sent<Acp.AuthMethod>> = []
  let hasLoggedIn = false

  const wantsLogin = (error: JsonObject): void => {
    const ways = logins.flatMap(({ name }) => string(name) ?? []).join(", ")
    link.fail(`wants a login: ${rpcErrorText(error)}\nRun it yourself, and log in${ways && ` (${ways})`}.`, "account")
  }

  /** Choosing among several ways is the user's to do: Gemini CLI saves the choice, and drops the login that it had. */
  const logIn = (error: JsonObject, again: () => void): void => {
    const [only, other] = logins
    const methodId = other === undefined && only?.type !== "terminal" ? string(only?.id) : undefined
    if (methodId === undefined || hasLoggedIn) return wantsLogin(error)
    const loggedIn = (): void => {
      hasLoggedIn = true
      again()
    }
    rpc.call("authenticate", { methodId } satisfies Requests["authenticate"], loggedIn, wantsLogin)
    link.after(LOGIN_MS, () => hasLoggedIn || wantsLogin(error))
  }

  const step = <Method extends keyof Requests>(
    method: Method,
    params: Requests[Method],
    what: string,
    next: (result: JsonObject) => void,
  ): void =>
    rpc.call(method, params, next, (error) =>
      error.code === LOGIN_REQUIRED
        ? logIn(error, () => step(method, params, what, next))
        : link.fail(`could not ${what}: ${rpcErrorText(error)}`, causeOfError(error)),
    )

  const chooseModel = (sessionId: string, { configOptions, models }: Opened, next: (model?: string) => void): void => {
    const option = allSent<Acp.SessionConfigOption>(configOptions).find(({ category }) => category === "model")
    const what = `use the model ${model}`
    const chosen = (): void => next(model)
    if (model === undefined) next(string(option?.currentValue ?? object(models).currentModelId))
    else if (option)
      step("session/set_config_option", { sessionId, configId: String(option.id), value: model }, what, chosen)
    else if (models) step("session/set_model", { sessionId, modelId: model }, what, chosen)
    else link.fail("offers no choice of model over ACP. Leave --model out, or pass the agent's own option after `--`.")
  }

  const open = ({ protocolVersion, agentCapabilities, authMethods, agentInfo }: Sent<Acp.InitializeResponse>): void => {
    if (protocolVersion !== VERSION)
      return link.fail(`speaks version ${JSON.stringify(protocolVersion)} of ACP, and muster version ${VERSION}.`)
    logins = allSent(authMethods)
    const { loadSession, sessionCapabilities } = sent<Acp.AgentCapabilities>(agentCapabilities)
    const resumes = sent<Acp.SessionCapabilities>(sessionCapabilities).resume
    const goOn = loadSession === true ? "session/load" : resumes ? "session/resume" : undefined
    const program = sent<Acp.Implementation>(agentInfo).name
    const finish = (result: Opened): void => {
      const id = resume ?? string(result.sessionId)
      if (id) chooseModel(id, result, (model) => opened({ id, lasts: goOn !== undefined, model, program }))
      else link.fail("opened a session without an id.")
    }
    if (resume === null) step("session/new", { cwd, mcpServers: [] }, "open a session", finish)
    else if (goOn) step(goOn, { sessionId: resume, cwd, mcpServers: [] }, `load the session ${resume}`, finish)
    else link.fail("can't load a session, so this conversation can't go on. Spawn a new worker.")
  }

  step("initialize", { protocolVersion: VERSION, clientCapabilities: {} }, "start", open)
}
