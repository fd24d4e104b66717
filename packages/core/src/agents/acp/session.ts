import { array, type JsonObject, object, string } from "../json.ts"
import type { Link, Opening } from "../protocol.ts"
import { type Rpc, rpcErrorText } from "../Rpc.ts"

const VERSION = 1
export const LOGIN_REQUIRED = -32000

/** ACP's handshake. muster offers no files and no terminal, so the agent uses its own tools. */
export const openSession = (
  rpc: Rpc,
  { cwd, resume, model }: Opening,
  link: Link,
  opened: (sessionId: string, lasts: boolean) => void,
): void => {
  let logins: ReadonlyArray<string> = []
  const step = (method: string, params: JsonObject, what: string, next: (result: JsonObject) => void): void =>
    rpc.call(method, params, next, (error) => {
      const ways = logins.length > 0 ? ` (${logins.join(", ")})` : ""
      link.fail(
        error.code === LOGIN_REQUIRED
          ? `wants a login: ${rpcErrorText(error)}\nRun it yourself, and log in${ways}.`
          : `could not ${what}: ${rpcErrorText(error)}`,
      )
    })

  const chooseModel = (sessionId: string, { configOptions, models }: JsonObject, next: () => void): void => {
    const option = array(configOptions).find((each) => object(each).category === "model")
    const what = `use the model ${model}`
    if (model === undefined) next()
    else if (option)
      step("session/set_config_option", { sessionId, configId: object(option).id, value: model }, what, next)
    else if (models) step("session/set_model", { sessionId, modelId: model }, what, next)
    else link.fail("offers no choice of model over ACP. Leave --model out, or pass the agent's own option after `--`.")
  }

  const hello = { protocolVersion: VERSION, clientCapabilities: {} }
  step("initialize", hello, "start", ({ protocolVersion, agentCapabilities, authMethods }) => {
    if (protocolVersion !== VERSION)
      return link.fail(`speaks version ${JSON.stringify(protocolVersion)} of ACP, and muster version ${VERSION}.`)
    logins = array(authMethods).flatMap((method) => string(object(method).name) ?? [])
    const { loadSession, sessionCapabilities } = object(agentCapabilities)
    const goOn =
      loadSession === true ? "session/load" : object(sessionCapabilities).resume ? "session/resume" : undefined
    const finish = (result: JsonObject): void => {
      const id = resume ?? string(result.sessionId)
      if (id) chooseModel(id, result, () => opened(id, goOn !== undefined))
      else link.fail("opened a session without an id.")
    }
    if (resume === null) step("session/new", { cwd, mcpServers: [] }, "open a session", finish)
    else if (goOn) step(goOn, { sessionId: resume, cwd, mcpServers: [] }, `load the session ${resume}`, finish)
    else link.fail("can't load a session, so this conversation can't go on. Spawn a new worker.")
  })
}
