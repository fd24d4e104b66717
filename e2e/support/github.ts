import { once } from "node:events"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { json } from "node:stream/consumers"
import type { Sandbox } from "./sandbox.ts"

export interface GitHub {
  /** Leads the real `gh` to it. */
  readonly env: Readonly<Record<string, string>>
  /** The address of the one pull request that it can open. */
  readonly url: string
  /** What `gh` sent for each pull request. */
  readonly opened: ReadonlyArray<Record<string, unknown>>
  /** Gives the project a bare repository to push to and a remote that `gh` knows. Gives that repository's path. */
  readonly addRemotes: (box: Sandbox) => Promise<string>
  readonly close: () => void
}

interface Query {
  readonly query: string
  readonly variables: { readonly input: Record<string, unknown> }
}

const SHOP = {
  id: "R1",
  name: "shop",
  owner: { login: "dev" },
  viewerPermission: "WRITE",
  defaultBranchRef: { name: "main" },
}

/** As much of GitHub's API as `gh pr` asks for, on loopback. */
export async function startGitHub(): Promise<GitHub> {
  const opened: Array<Record<string, unknown>> = []
  const url = "http://github.localhost/dev/shop/pull/1"
  const server = createServer(async (request, response) => {
    const { query, variables } = (await json(request)) as Query
    const nodes = opened.map((one) => ({ ...one, url, state: "OPEN", isCrossRepository: false }))
    if (query.includes("createPullRequest")) opened.push(variables.input)
    const data = {
      repository: { ...SHOP, pullRequests: { nodes } },
      repo_000: SHOP,
      viewer: { login: "dev" },
      createPullRequest: { pullRequest: { id: "P1", url } },
    }
    response.setHeader("content-type", "application/json").end(JSON.stringify({ data }))
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  // gh speaks plain HTTP to this one host, and the proxy is the stand-in. Agents go past it to their model.
  const proxy = `http://127.0.0.1:${(server.address() as AddressInfo).port}`
  return {
    env: {
      GH_HOST: "github.localhost",
      GH_TOKEN: "none",
      HTTP_PROXY: proxy,
      HTTPS_PROXY: proxy,
      NO_PROXY: "127.0.0.1",
    },
    url,
    opened,
    addRemotes: async (box) => {
      const remote = `${box.home}/remote.git`
      await box.git("clone", "--bare", "--single-branch", ".", remote)
      await box.git("remote", "add", "origin", remote)
      await box.git("remote", "add", "github", "http://github.localhost/dev/shop.git")
      return remote
    },
    close: () => void server.close(),
  }
}
