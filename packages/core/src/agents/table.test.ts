import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { acpAgent } from "./acp/agent.ts"
import { abilitiesOf } from "./Agents.ts"
import { BUILT_IN } from "./builtIn.ts"

const read = (path) => readFileSync(new URL(`../../../../${path}`, import.meta.url), "utf8")

test("the table in the docs has each agent, with its tested version and just its abilities", () => {
  const [head, , ...rows] = /^\|.*?\n\n/ms
    .exec(read("docs/agents.md"))[0]
    .trim()
    .split("\n")
    .map((line) =>
      line
        .split("|")
        .slice(1, -1)
        .map((cell) => cell.trim().replace(/[`[]|\]\(.*\)/g, "")),
    )
  const agents = [...BUILT_IN, acpAgent({ name: "any ACP", label: "yours" })]
  expect(rows.map((row) => [...row.slice(0, 3), head.filter((_, at) => row[at] === "yes")])).toEqual(
    agents.map((agent) => [agent.name, agent.label, agent.testedVersion ?? "no", abilitiesOf(agent)]),
  )
})

test("an agent's tested version is the one that the tests install", () => {
  const pinned = ["agents", "more-agents"].flatMap((folder) =>
    Object.entries(JSON.parse(read(`e2e/${folder}/package.json`)).dependencies),
  )
  const tested = BUILT_IN.flatMap(({ npmPackage, testedVersion }) =>
    testedVersion ? [[npmPackage, testedVersion]] : [],
  )
  expect(pinned).toEqual(expect.arrayContaining(tested))
})
