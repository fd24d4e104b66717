import { acp } from "./acp/wire.ts"
import { streamJson } from "./claude/wire.ts"
import { appServer } from "./codex/wire.ts"
import type { Wire, WireName } from "./protocol.ts"

/** By name, so that a relay needs neither the settings nor an agent that only one host has. */
export const WIRES: Readonly<Record<WireName, Wire>> = { acp, "stream-json": streamJson, "app-server": appServer }
