import * as http from "node:http"
import * as net from "node:net"
import type { Duplex } from "node:stream"
import { REFUSED_HOST } from "@muster/core/system/sandboxWords"

/** The only way out of a sandbox's network: a proxy for the web, and ports of this machine that are passed through. */

const LOCAL = /^(localhost|127\.0\.0\.1|\[::1\]):(\d+)$/
const WEB_PORTS = [80, 443]

export const localPorts = (hosts: ReadonlyArray<string>): ReadonlyArray<number> => [
  ...new Set(hosts.flatMap((host) => LOCAL.exec(host)?.[2] ?? []).map(Number)),
]

const isAllowed = (hosts: ReadonlyArray<string>, name: string, port: number): boolean =>
  LOCAL.test(`${name}:${port}`)
    ? localPorts(hosts).includes(port)
    : hosts.some((host) => {
        const [, pattern = "", only] = /^(.*?)(?::(\d+))?$/.exec(host.toLowerCase()) ?? []
        const isNamed = pattern.startsWith("*") ? name.endsWith(pattern.slice(1)) : name === pattern
        return isNamed && (only === undefined ? WEB_PORTS.includes(port) : Number(only) === port)
      })

const join = (one: Duplex, other: Duplex): void => {
  one.on("error", () => other.destroy()).pipe(other)
  other.on("error", () => one.destroy()).pipe(one)
}

const connect = (host: string, port: number): net.Socket =>
  net.connect({ host: host.replace(/^\[|\]$/g, ""), port, allowHalfOpen: true, autoSelectFamily: true, noDelay: true })

export const passThrough =
  (hosts: ReadonlyArray<string>, port: number) =>
  (socket: net.Socket): void => {
    const [, name = "localhost"] = LOCAL.exec(hosts.find((host) => LOCAL.exec(host)?.[2] === `${port}`) ?? "") ?? []
    join(socket.setNoDelay(), connect(name, port))
  }

/** The user's own proxy, unless they reach this host without it. */
const upstreamFor = (env: NodeJS.ProcessEnv, name: string, isTunnel: boolean): URL | undefined => {
  const valueOf = (variable: string): string => env[variable] || env[variable.toUpperCase()] || ""
  const named = valueOf(isTunnel ? "https_proxy" : "http_proxy")
  const isDirect = (valueOf("no_proxy").match(/[^\s,]+/g) ?? []).some(
    (one) => one === "*" || `.${name}`.endsWith(`.${one.replace(/^\*?\.|:\d+$/g, "")}`),
  )
  if (named === "" || isDirect || LOCAL.test(`${name}:0`)) return undefined
  return new URL(named.includes("://") ? named : `http://${named}`)
}

const loginFor = ({ username, password }: URL): Readonly<Record<string, string>> =>
  username === "" ? {} : { "proxy-authorization": `Basic ${btoa(decodeURIComponent(`${username}:${password}`))}` }

/** Gives what serves a connection. `onRefusal` hears of each host once. */
export const makeProxy = (
  hosts: ReadonlyArray<string>,
  env: NodeJS.ProcessEnv,
  onRefusal: (line: string) => void,
): ((socket: net.Socket) => void) => {
  const refused = new Set<string>()
  const admit = (address: string, socket: Duplex): readonly [name: string, port: number] | undefined => {
    const url = URL.canParse(address) ? new URL(address) : undefined
    const [name, port] = [url?.hostname ?? "", Number(url?.port || 80)]
    if (url?.protocol === "http:" && isAllowed(hosts, name, port)) return [name, port]
    const line = `${REFUSED_HOST} ${name}${WEB_PORTS.includes(port) ? "" : `:${port}`}`
    if (refused.size < 100 && !refused.has(line)) onRefusal(line)
    refused.add(line)
    // For HTTPS, a client shows the status line at most.
    socket.end(`HTTP/1.1 403 ${line}\r\nConnection: close\r\nContent-Length: ${line.length + 1}\r\n\r\n${line}\n`)
    return undefined
  }

  const server = http.createServer({ requestTimeout: 0 }, (request, response) => {
    const [name, port] = admit(request.url ?? "", request.socket) ?? []
    if (name === undefined) return
    const [url, upstream] = [new URL(request.url ?? ""), upstreamFor(env, name, false)]
    const headers = { ...request.headers, host: url.host, ...(upstream && loginFor(upstream)) }
    const options = { method: request.method, headers, ...(upstream ? { path: url.href } : { port }) }
    const onward = http.request(upstream?.origin ?? url, options, (answer) => {
      response.writeHead(answer.statusCode ?? 502, answer.rawHeaders)
      answer.on("error", () => response.destroy()).pipe(response)
    })
    response.on("close", () => onward.destroy())
    request.pipe(onward.on("error", () => response.destroy()))
  })

  server.on("connect", (request, socket, head) => {
    socket.on("error", () => socket.destroy())
    const [name, port] = admit(`http://${request.url}`, socket) ?? []
    if (name === undefined || port === undefined) return
    const upstream = upstreamFor(env, name, true)
    const onward = upstream ? connect(upstream.hostname, Number(upstream.port || 80)) : connect(name, port)
    const fail = (): void => void socket.end("HTTP/1.1 502 Bad Gateway\r\n\r\n")
    onward.once("error", fail).once("connect", () => {
      const login = Object.entries(upstream ? loginFor(upstream) : {}).map((header) => `${header.join(": ")}\r\n`)
      if (upstream) onward.write(`CONNECT ${name}:${port} HTTP/1.1\r\nHost: ${name}:${port}\r\n${login.join("")}\r\n`)
      else socket.write("HTTP/1.1 200 Connection Established\r\n\r\n")
      onward.off("error", fail).write(head)
      join(socket, onward)
    })
  })
  return (socket) => void server.emit("connection", socket)
}

export const proxyVariables = (port: number): NodeJS.ProcessEnv => {
  const url = `http://127.0.0.1:${port}`
  const lower = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy: "localhost,127.0.0.1,::1" }
  const upper = Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value])
  const byTool = { npm_config_proxy: url, npm_config_https_proxy: url, YARN_HTTP_PROXY: url, YARN_HTTPS_PROXY: url }
  return { ...lower, ...Object.fromEntries(upper), ...byTool, NODE_USE_ENV_PROXY: "1" }
}
