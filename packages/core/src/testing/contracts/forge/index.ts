import type { ForgeHand } from "../../forge/ForgeHand.ts"
import type { ContractCase } from "../case.ts"
import { issueCases } from "./issues.ts"
import { pullRequestCases } from "./pullRequests.ts"

/** Each case needs a hand with a `target` of its own. They can share a repository, one after the other. */
export const forgeContract: ReadonlyArray<ContractCase<ForgeHand>> = [...issueCases, ...pullRequestCases]
