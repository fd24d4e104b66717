import { execFileSync, spawn } from "node:child_process"
import { once } from "node:events"
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { userInfo } from "node:os"
import { join } from "node:path"
import { eventually } from "./eventually.ts"
import { freePort, WHILE_PIPE_IS_OPEN } from "./postgres.ts"
import type { Sandbox } from "./sandbox.ts"

const SSHD = "/usr/sbin/sshd"

/** Sees each chunk of a connection on its way. False cuts that connection in its place. */
export type Tap = (direction: "there" | "back", bytes: number) => boolean

/** A sandbox behind a real sshd on loopback, and the network to it. */
export interface SshHost {
  /** For `--ssh`. It reads only a scratch config, key and known_hosts. */
  readonly ssh: string
  readonly destination: string
  /** Holds `config`, `key` and `known_hosts`, and `profile`, which the login shell runs first. */
  readonly folder: string
  /** `down` cuts the connections and closes the port. `silent` holds back all that is sent. */
  readonly set: (state: "up" | "down" | "silent") => Promise<void>
  /** Cuts the connections, and gives how many there were. */
  readonly cut: () => number
  /** Delays each chunk by this long, each way. */
  delayMs: number
  tap: Tap
  readonly dispose: () => Promise<void>
}

export function makeKey(path: string): string {
  execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", path], {
    env: { PATH: "/usr/bin:/bin" },
  })
  return readFileSync(`${path}.pub`, "utf8")
}

const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`

export async function startSshd(box: Sandbox, destination: string): Promise<SshHost> {
  const [folder, inner] = [join(box.root, "ssh"), await freePort()]
  mkdirSync(folder)
  const write = (name: string, ...lines: Array<string>): void =>
    writeFileSync(join(folder, name), `${lines.join("\n")}\n`)
  const hostKey = makeKey(join(folder, "host_key"))
  makeKey(join(folder, "key"))
  // A login gets the sandbox's environment and home, and nothing of the real user's.
  const env = Object.entries(box.env).map(([name, value]) => quoted(`${name}=${value}`))
  const command = `cd && . ${folder}/profile && eval "$1"`
  write("login", `exec env -i TERM="$TERM" ${env.join(" ")} sh -c ${quoted(command)} sh "$SSH_ORIGINAL_COMMAND"`)
  write("profile", ":")
  write(
    "sshd_config",
    `ListenAddress 127.0.0.1:${inner}`,
    `HostKey ${folder}/host_key`,
    `AuthorizedKeysFile ${folder}/key.pub`,
    `ForceCommand exec sh ${folder}/login`,
    `SetEnv HOME=${box.home}`,
    ...["PidFile none", "StrictModes no", "UsePAM no", "PermitUserRC no", "PrintLastLog no", "DisableForwarding yes"],
    ...["PasswordAuthentication no", "KbdInteractiveAuthentication no", "MaxStartups 100"],
  )
  // As root it needs this empty folder, which only the system's service makes.
  if (process.getuid?.() === 0) mkdirSync("/run/sshd", { recursive: true })
  const sshd = [SSHD, "-D", "-f", join(folder, "sshd_config"), "-E", join(folder, "log")]
  const shell = spawn("/bin/sh", ["-c", WHILE_PIPE_IS_OPEN, "sh", ...sshd], {
    env: {},
    stdio: ["pipe", "ignore", "ignore"],
  })
  const exited = once(shell, "exit")
  await eventually(() => readFileSync(join(folder, "log"), "utf8").includes("Server listening"))

  const links = new Set<readonly [Socket, Socket]>()
  let isSilent = false
  const cut = (): number => {
    const { size } = links
    for (const link of links) for (const socket of link) socket.destroy()
    return size
  }
  const network = createServer({ noDelay: true }, (client) => {
    const link = [client, connect({ port: inner, host: "127.0.0.1", noDelay: true })] as const
    const end = (): void => void (links.delete(link), link.forEach((socket) => socket.destroy()))
    const later = (act: () => void): void => void (host.delayMs > 0 ? setTimeout(act, host.delayMs) : act())
    links.add(link)
    for (const [from, to, direction] of [
      [...link, "there"],
      [link[1], link[0], "back"],
    ] as const) {
      from.on("data", (chunk) => (host.tap(direction, chunk.length) ? later(() => to.write(chunk)) : end()))
      from.on("error", end).on("close", () => later(end))
      if (isSilent) from.pause()
    }
  })
  await once(network.listen(0, "127.0.0.1"), "listening")
  const { port } = network.address() as AddressInfo
  write("known_hosts", `[127.0.0.1]:${port} ${hostKey.trim()}`)
  write(
    "config",
    `Host ${destination}`,
    "HostName 127.0.0.1",
    `Port ${port}`,
    `User ${userInfo().username}`,
    `IdentityFile ${folder}/key`,
    `UserKnownHostsFile ${folder}/known_hosts`,
    ...["GlobalKnownHostsFile /dev/null", "IdentitiesOnly yes", "IdentityAgent none"],
  )

  const host: SshHost = {
    ssh: `ssh -F ${folder}/config`,
    destination,
    folder,
    delayMs: 0,
    tap: () => true,
    cut,
    set: async (state) => {
      isSilent = state === "silent"
      for (const socket of [...links].flat()) void (isSilent ? socket.pause() : socket.resume())
      if (state === "down" && network.listening) await Promise.all([once(network.close(), "close"), cut()])
      if (state !== "down" && !network.listening) await once(network.listen(port, "127.0.0.1"), "listening")
    },
    dispose: async () => {
      await host.set("down")
      shell.stdin.end()
      await exited
    },
  }
  return host
}
