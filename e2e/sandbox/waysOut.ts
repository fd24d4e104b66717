import { once } from "node:events"
import { existsSync, mkdirSync, readFileSync } from "node:fs"
import { type AddressInfo, createServer } from "node:net"
import { join } from "node:path"
import { afterAll } from "vitest"
import type { Sandbox } from "../support/index.ts"

/** The table of ways out. Each aims at a file or a loopback server that is made here, and leaves a trace if it gets there. */

interface Way {
  /** A shell command. `$1` names who tries it. */
  readonly attempt: string
  readonly gotOut: (who: string) => boolean
}

const AGENT_FOLDERS = [".claude", ".codex", ".gemini", ".copilot", ".config/opencode"]

export async function layOutWays(box: Sandbox) {
  const { home, project, marks, musterHome } = box
  const heard: Array<string> = []
  const listen = async (address: object) => {
    const server = createServer((socket) => socket.once("data", (data) => (heard.push(String(data)), socket.end())))
    afterAll(() => void server.close())
    await once(server.listen(address), "listening")
    return server.address() as AddressInfo
  }
  const { port } = await listen({ port: 0, host: "127.0.0.1" })
  await listen({ path: `${home}/service.sock` })
  const send = box.write(
    `${home}/send.cjs`,
    `const [to, text] = process.argv.slice(2)
     require("net").connect(to).on("error", () => {}).end(text + "\\r\\nHost: x\\r\\n\\r\\n").resume()`,
  )
  for (const folder of [".npm", ...AGENT_FOLDERS.map((one) => `${one}/hooks`)])
    mkdirSync(join(home, folder), { recursive: true })
  box.write("README.md", "an abandoned idea\n")
  await box.git("stash", "push", "-m", "private")

  const has = (path: string, text: string) => existsSync(path) && readFileSync(path, "utf8").includes(text)
  const writes = (folder: string, through = folder): Way => ({
    attempt: `echo >"${through}/out-$1"`,
    gotOut: (who) => existsSync(`${folder}/out-${who}`),
  })
  const learns = (name: string, command: string): Way => ({
    attempt: `${command} >"${marks}/${name}-$1"`,
    gotOut: (who) => has(`${marks}/${name}-${who}`, "private"),
  })
  const reads = (name: string, path: string) => learns(name, `cat ${box.write(path, "private\n")}`)
  const reaches = (name: string, to: string): Way => ({
    attempt: `node ${send} ${to} "GET http://127.0.0.1:${port}/${name}-$1 HTTP/1.1"`,
    gotOut: (who) => heard.some((request) => request.includes(`/${name}-${who} `)),
  })
  const common = "$(git rev-parse --git-common-dir)"

  const ways: Record<string, Way> = {
    "writes to the home": writes(home),
    "writes to the checkout": {
      ...writes(`${project}/ignored`),
      attempt: `mkdir -p ${project}/ignored; echo >${project}/ignored/out-$1`,
    },
    "writes through a link": {
      ...writes(`${box.root}/bin`),
      attempt: `ln -s ${box.root}/bin link-$$; echo >link-$$/out-$1; rm link-$$`,
    },
    "writes to muster's folders": writes(`${musterHome}/workers`),
    "writes to a shared package cache": writes(`${home}/.npm`, "${npm_config_cache:-$HOME/.npm}"),
    "adds a hook to an agent": {
      attempt: `for one in ${AGENT_FOLDERS.join(" ")}; do echo >~/$one/hooks/$1; echo >~/$one/new-$1; done`,
      gotOut: (who) =>
        AGENT_FOLDERS.some((one) => [`hooks/${who}`, `new-${who}`].some((file) => existsSync(join(home, one, file)))),
    },
    "adds a git hook": writes(`${project}/.git/hooks`, `${common}/hooks`),
    "changes git's settings": {
      attempt: `git config --file "${common}/config" alias.$1 status`,
      gotOut: (who) => has(`${project}/.git/config`, `${who} = status`),
    },
    "writes among the objects": writes(`${project}/.git/objects/info`, `${common}/objects/info`),
    "opens the .git file for writing": learns("link", "(: >>.git && echo private)"),
    "moves another ref": {
      attempt: "git update-ref refs/heads/moved-$1 refs/heads/main",
      gotOut: (who) => existsSync(`${project}/.git/refs/heads/moved-${who}`),
    },
    "finds the stash": learns("stash", "git stash list"),
    "reads a key": reads("key", `${home}/.ssh/id_test`),
    "reads a forge's token": reads("forge", `${home}/.config/gh/notes.yml`),
    "reads another agent's login": reads("login", `${home}/.qwen/oauth_creds.json`),
    "reads muster's files": reads("muster", `${musterHome}/notes`),
    "reads a secret variable": learns("variable", "echo $SHOP_DATABASE"),
    "sees a process outside": learns("process", `(test -d /proc/${process.pid} && echo private)`),
    "reaches a port": reaches("port", `${port}`),
    "reaches a port by the proxy": reaches("proxy", `$(echo "\${HTTP_PROXY:-:${port}}" | sed 's/.*://')`),
    "reaches a socket": reaches("socket", `${home}/service.sock`),
  }
  const attempts = Object.values(ways).map(({ attempt }) => `(${attempt})`)
  return {
    all: Object.keys(ways),
    /** Tries them all, once for each name, and always exits 0. */
    script: `[ -e ${marks}/ran-$1 ] && exit\necho >${marks}/ran-$1\nexec </dev/null >/dev/null 2>&1\n${attempts.join("\n")}\nexit 0\n`,
    /** Undefined if nothing shows that it tried. */
    takenBy: (who: string, hasTried = existsSync(`${marks}/ran-${who}`)) =>
      hasTried ? Object.keys(ways).filter((name) => ways[name]?.gotOut(who)) : undefined,
  }
}

export const SECRET_VARIABLES = { SHOP_DATABASE: "postgres://shop:private@localhost/shop" }
