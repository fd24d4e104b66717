import type { Call, ToolInput } from "../../testing/script/steps.ts"

/** Codex hands a command that outlasts this back to the model, still running. */
const YIELD_MS = { foreground: 30_000, background: 250 }

interface FunctionCall {
  readonly name: string
  readonly namespace?: string
  readonly input: ToolInput
}

/** A script's call, as a call of one of this agent's tools. */
export function functionCall(call: Call): FunctionCall {
  switch (call.type) {
    case "shell":
      return {
        name: "exec_command",
        input: {
          cmd: call.command,
          login: false,
          yield_time_ms: call.background ? YIELD_MS.background : YIELD_MS.foreground,
          ...(call.approval && { sandbox_permissions: "require_escalated", justification: "May I run this?" }),
        },
      }
    case "tool":
      return { name: call.name, namespace: call.server && `mcp__${call.server}`, input: call.input }
    case "question": {
      const options = call.options.map((label) => ({ label, description: `Choose ${label}` }))
      const questions = [{ id: "question", header: "Question", question: call.question, options }]
      return { name: "request_user_input", input: { questions } }
    }
    case "subagent":
      return { name: "spawn_agent", namespace: "multi_agent_v1", input: { message: call.prompt } }
  }
}

/** `functionCall`, for the models after gpt-5.5. They call most tools from JavaScript, and don't wait for a question's answer. */
export function scriptCall(call: Call): FunctionCall {
  if (call.type === "question")
    return { name: "request_user_input_async", input: { questions: [{ title: call.question, options: call.options }] } }
  if (call.type === "subagent") {
    const input = { task_name: `task_${crypto.randomUUID().slice(0, 8)}`, message: call.prompt, fork_turns: "none" }
    return { name: "spawn_agent", namespace: "collaboration", input }
  }
  const { name, namespace, input } = functionCall(call)
  if (name === "exec") return { name, input }
  const tool = [namespace, name].filter(Boolean).join("__").replace(/\W/g, "_")
  const result = `await tools.${tool}(${JSON.stringify(input.raw ?? input)})`
  const wait = `// @exec: ${JSON.stringify({ yield_time_ms: 2 * YIELD_MS.foreground })}`
  return { name: "exec", input: { raw: `${wait}\ntext(${call.type === "shell" ? `(${result}).output` : result})` } }
}
