import { EventEmitter, once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import { text } from "node:stream/consumers"
import { setTimeout } from "node:timers/promises"
import { anthropic } from "./anthropic.ts"
import { google } from "./google.ts"
import { openai } from "./openai.ts"
import type { Protocol, ServerEvent } from "./protocol.ts"
import { matches, type ModelRequest, type RequestMatcher } from "@muster/core/testing/script/request"
import { type Computed, fail, say, type Step, stepsDue } from "@muster/core/testing/script/steps"

/** A stand-in for the Anthropic, OpenAI and Gemini APIs on loopback, so that the real agents run with no key. */
export interface ScriptedModel {
  /** `http://127.0.0.1:PORT`: Claude Code's `ANTHROPIC_BASE_URL`, and with `/v1` a Codex provider's `base_url`. */
  readonly url: string
  /** Every request so far, oldest first. */
  readonly requests: ReadonlyArray<ModelRequest>
  /** Scripts every turn that matches. Of several scripts that match, the latest wins. */
  readonly on: (matcher: RequestMatcher, script: Computed<ReadonlyArray<Step>>) => void
  /** The first request that matches, whether it has come already or comes later. */
  readonly request: (matcher: RequestMatcher) => Promise<ModelRequest>
  /** The opening request of each turn so far that matches: one for each time that a prompt reached the model. */
  readonly turns: (matcher?: RequestMatcher) => ReadonlyArray<ModelRequest>
  readonly close: () => Promise<void>
}

const HOUSEKEEPING: Partial<Record<ModelRequest["kind"], string>> = {
  title: JSON.stringify({ title: "Scripted session" }),
  compaction: "<summary>Scripted summary of the conversation.</summary>",
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body))
}

async function play(
  protocol: Protocol,
  request: ModelRequest,
  script: ReadonlyArray<Step>,
  response: ServerResponse,
): Promise<void> {
  const writer = protocol.respond(request)
  const write = (events: ReadonlyArray<ServerEvent>): void => {
    const opening = response.headersSent ? [] : writer.start()
    if (!response.headersSent) response.writeHead(200, { "content-type": "text/event-stream" })
    for (const event of [...opening, ...events])
      response.write(`${event.type && `event: ${event.type}\n`}data: ${JSON.stringify(event)}\n\n`)
  }
  for (const step of stepsDue(script, request)) {
    if (step.type === "output") {
      const output = step.output(request)
      const pieces = step.msPerWord ? output.text.split(/(?<=\s)/) : [output.text]
      for (const event of writer.output(output, pieces)) {
        if (step.msPerWord) await setTimeout(step.msPerWord)
        if (response.destroyed) return
        write([event])
      }
    } else if (step.type === "call") write(step.calls.flatMap((call) => writer.call(call(request))))
    else if (step.type === "hold") await step.gate.pass()
    else if (response.headersSent) return void response.end()
    else {
      const events = writer.endWith(step)
      if (events) {
        write(events)
        return void response.end()
      }
      for (const [name, value] of Object.entries(
        (step.resetSeconds && protocol.limitHeaders?.(step.resetSeconds)) || {},
      ))
        response.setHeader(name, value)
      // OpenCode and Copilot CLI retry whatever their settings say, but at once if they are told to.
      response.setHeader("retry-after-ms", 1).setHeader("retry-after", 0)
      return sendJson(response, step.status, protocol.error(step))
    }
  }
  write(writer.end())
  response.end()
}

/** Listens on a free loopback port. A script that throws fails its turn, with the error as the API's message. */
export async function startScriptedModel(): Promise<ScriptedModel> {
  const requests: Array<ModelRequest> = []
  const scripts: Array<{ readonly matcher: RequestMatcher; readonly script: Computed<ReadonlyArray<Step>> }> = []
  const arrivals = new EventEmitter().setMaxListeners(0)

  const scriptFor = (request: ModelRequest): ReadonlyArray<Step> => {
    // OpenCode takes the whole answer for the title.
    if (request.kind === "title" && request.agent === "opencode") return [say("Scripted session")]
    const housekeeping = HOUSEKEEPING[request.kind]
    if (housekeeping !== undefined) return [say(housekeeping)]
    const script = scripts.findLast(({ matcher }) => matches(matcher, request))?.script ?? []
    return typeof script === "function" ? script(request) : script
  }

  const handle = async (incoming: IncomingMessage, response: ServerResponse): Promise<void> => {
    const path = incoming.url?.split("?")[0] ?? ""
    const protocol = [anthropic, openai, google].find((candidate) => candidate.path.test(path))
    if (protocol === undefined) return sendJson(response, 404, { error: { message: `No such endpoint: ${path}` } })
    try {
      const request = protocol.parse(incoming.headers, await text(incoming), path)
      requests.push(request)
      arrivals.emit("request", request)
      await play(protocol, request, scriptFor(request), response)
    } catch (error) {
      if (response.headersSent) response.end()
      else sendJson(response, 500, protocol.error(fail(500, `The scripted model failed: ${String(error)}`)))
    }
  }

  const server = createServer((incoming, response) => void handle(incoming, response))
  // An idle connection that the server closes just as the agent reuses it would fail a turn, as retries are off.
  server.keepAliveTimeout = 0
  await once(server.listen(0, "127.0.0.1"), "listening")
  const address = server.address()
  if (address === null || typeof address === "string") throw new Error("The scripted model got no TCP port.")

  return {
    url: `http://127.0.0.1:${address.port}`,
    requests,
    on: (matcher, script) => void scripts.push({ matcher, script }),
    request: async (matcher) => {
      for (;;) {
        const found = requests.find((request) => matches(matcher, request))
        if (found !== undefined) return found
        await once(arrivals, "request")
      }
    },
    turns: (matcher = "") =>
      requests.filter(
        (request) => request.kind === "turn" && request.toolResults.length === 0 && matches(matcher, request),
      ),
    close: async () => {
      server.close().closeAllConnections()
      await once(server, "close")
    },
  }
}
