// Runs the forge's contract suite on GitHub itself, in a scratch repository. docs/testing.md says what that takes.
import { forgeContract } from "@muster/core/testing/index"
import { Effect } from "effect"
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { after, test } from "node:test"
import { type ForgeServer, run } from "../e2e/support/forgeHand.ts"
import { freshHand, gitHubServer } from "../e2e/support/github/hand.ts"

const { SCRATCH_REPOSITORY: repository = "", OWNER_TOKEN, WRITER_TOKEN, STRANGER_TOKEN } = process.env
if (!/^[\w-]+\/[\w.-]*scratch[\w.-]*$/.test(repository))
  throw new Error('SCRATCH_REPOSITORY must be OWNER/NAME with "scratch" in its name: its default branch gets changed.')
if (!OWNER_TOKEN || !WRITER_TOKEN || !STRANGER_TOKEN)
  throw new Error("Set OWNER_TOKEN, WRITER_TOKEN and STRANGER_TOKEN, for three accounts.")

const root = mkdtempSync(join(tmpdir(), "muster-github-"))
after(() => rmSync(root, { recursive: true, force: true }))

const tokens = { self: OWNER_TOKEN, writer: WRITER_TOKEN, stranger: STRANGER_TOKEN, nobody: "refused" }
const tokenOf: ForgeServer["tokenOf"] = (person) => tokens[person]
const server = gitHubServer("https://api.github.com", {
  url: "https://github.com",
  root,
  tokenOf,
  envOf: (person) => ({ GH_TOKEN: tokenOf(person) }),
  config: {},
})

for (const { name, run: rule } of forgeContract)
  void test(name, async () => run(Effect.provide(rule, (await freshHand(server, repository)).layer)))
