import { Effect, type Layer } from "effect"
import * as examine from "../gate/examine.ts"
import { type Gatekeeper, type GatekeeperNeeds, type GateRule, layerGatekeeperFrom } from "../gate/Gatekeeper.ts"
import * as secrets from "../gate/secrets/find.ts"

/** The real gate, already loaded: a virtual clock would run ahead while a module loads. */
export const layerGatekeeperMemory = (
  rules: ReadonlyArray<GateRule> = [],
): Layer.Layer<Gatekeeper, never, GatekeeperNeeds> =>
  layerGatekeeperFrom({ secrets: Effect.succeed(secrets), examine: Effect.succeed(examine) }, rules)
