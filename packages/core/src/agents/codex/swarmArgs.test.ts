import { execFileSync } from "node:child_process"
import { Effect } from "effect"
import { expect, it } from "vitest"
import type { SwarmInstance } from "@muster/contracts/swarm/definition"
import { layerFilesMemory } from "../../testing/index.ts"
import { codexInSwarms } from "./swarmArgs.ts"

const launch = (instance: Partial<SwarmInstance>) =>
  codexInSwarms
    .launch({
      instance: {
        name: "a",
        description: "",
        agent: "codex",
        directories: ["/p"],
        connections: [],
        allowedTools: [],
        disallowedTools: [],
        vibe: false,
        mcps: [],
        hooks: {},
        ...instance,
      },
      instanceId: "a_1",
      stem: "/run/a",
      home: "/home/dev/.codex",
      homeMayDiffer: false,
      headless: true,
      debug: false,
      connections: [],
      permissionTool: { command: "", args: [], env: {} },
      denyHook: "",
      env: { TOKEN: "s3 '$cret" },
      systemPrompt: undefined,
    })
    .pipe(Effect.provide(layerFilesMemory), Effect.runSync)

it("an MCP server gets its secrets, which stay off Codex's command line", () => {
  const { args, env } = launch({
    mcps: [
      { name: "db", type: "stdio", command: "printenv", args: ["${NAME:-KEY}"], env: { KEY: "${TOKEN}" } },
      { name: "web", type: "http", url: "https://a.test", headers: { Authorization: "Bearer ${TOKEN}" } },
    ],
  })
  expect(args.join(" ")).not.toContain("cret")
  expect(args.at(-1)).toContain('"env_http_headers"={"Authorization"="MUSTER_MCP_1_0"}')
  expect(env.MUSTER_MCP_1_0).toBe("Bearer s3 '$cret")
  const serverArgs = JSON.parse(/"args"=(\[.*?\]),"env_vars"/.exec(args.join(" "))![1]!)
  expect(execFileSync("/bin/sh", serverArgs, { env, encoding: "utf8" })).toBe("s3 '$cret\n")
})
