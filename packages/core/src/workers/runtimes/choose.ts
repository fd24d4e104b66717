import { SettingsError, type WorkerRecord } from "@muster/contracts"
import { Effect } from "effect"
import type { Agents } from "../../agents/Agents.ts"
import { agentOf } from "../store/records.ts"
import { foregroundRuntime } from "./foreground.ts"
import { headlessRuntime } from "./headless/runtime.ts"
import { protocolRuntime } from "./protocol/runtime.ts"
import { yieldingKeyboard } from "./terminal/keyboard.ts"
import { terminalRuntime } from "./terminal/runtime.ts"
import type { WorkerRuntime } from "./WorkerRuntime.ts"

/** Fails where this process lacks the worker's agent, or that agent lacks the mode. */
export const runtimeOf = (
  record: Pick<WorkerRecord, "agent_type" | "mode" | "asks">,
): Effect.Effect<WorkerRuntime, SettingsError, Agents> =>
  Effect.flatMap(agentOf(record), (agent) => {
    const { headless, protocol, terminal, label } = agent
    if (record.mode === "headless" && protocol && (record.asks || !headless))
      return Effect.succeed(protocolRuntime(agent, protocol))
    if (record.asks && headless)
      return new SettingsError({
        message: `${label} can't ask without a terminal.`,
        advice: [{ options: { ask: null } }],
      })
    const runtime =
      record.mode === "headless"
        ? headless && headlessRuntime(agent, headless)
        : terminal &&
          (record.mode === "terminal" ? yieldingKeyboard(terminalRuntime(terminal)) : foregroundRuntime(terminal))
    if (runtime) return Effect.succeed(runtime)
    return record.mode === "headless"
      ? new SettingsError({ message: `${label} can't run headless.` })
      : new SettingsError({ message: `${label} can't run in a terminal.`, advice: [{ options: { headless: true } }] })
  })
