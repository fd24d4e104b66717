import { once } from "node:events"
import { readFileSync } from "node:fs"
import { request } from "node:http"
import { createServer } from "node:https"
import type { AddressInfo } from "node:net"
import { pipeline } from "node:stream"
import { type Sandbox, succeeded } from "../support/index.ts"

export interface Tunnel {
  readonly url: string
  readonly leadTo: (origin: string) => void
  readonly close: () => void
}

/** An https proxy on loopback that passes the Host on, as a person's tunnel does. Its certificate is self-signed. */
export async function startTunnel(box: Sandbox): Promise<Tunnel> {
  const [key, cert] = [`${box.root}/key.pem`, `${box.root}/cert.pem`]
  const kind = ["-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
  succeeded(await box.run("openssl", "req", ...kind, "-subj", "/CN=tunnel.localhost", "-keyout", key, "-out", cert))
  let target = ""
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (incoming, response) => {
    const { url: path, method, headers } = incoming
    const onward = request(target, { path, method, headers, agent: false }, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.headers), () => {}),
    )
    response.on("close", () => onward.destroy())
    incoming.pipe(onward.on("error", () => response.destroy()))
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  return {
    url: `https://tunnel.localhost:${(server.address() as AddressInfo).port}`,
    leadTo: (origin) => void (target = origin),
    close: () => server.close().closeAllConnections(),
  }
}
