import { MachineError } from "@muster/contracts"
import type { Route } from "./routes.ts"

/** Why a link could not be made, from what ssh and the far shell said as they ended. */

const COMMAND_NOT_FOUND = [126, 127]
const SSH_FAILED = 255

type Cause = readonly [reason: MachineError["reason"], what: string, advice: string]

const causeOf = ({ destination, muster }: Route, exitCode: number, stderr: string): Cause => {
  const login = `\`ssh ${destination}\``
  if (exitCode === SSH_FAILED) {
    if (/HOST IDENTIFICATION HAS CHANGED/.test(stderr))
      return ["HostKey", "its host key has changed", `Find out why before you trust it: ${login} says more.`]
    if (/Host key verification failed/.test(stderr))
      return ["HostKey", "its host key is unknown", `Run ${login} once, and check the fingerprint.`]
    if (/Permission denied \(|Too many authentication failures/.test(stderr))
      return [
        "KeyRefused",
        "it refused your key",
        `muster never asks for a password or passphrase: use \`ssh-copy-id ${destination}\` or \`ssh-add\`.`,
      ]
    if (/Could not resolve hostname|connect to host|timed out/.test(stderr))
      return ["NoRoute", "there is no route to it", `Check that it is on, and that ${login} works.`]
    return ["NoRoute", "ssh could not log in", `Check that ${login} works.`]
  }
  if (/unknown command|no command/i.test(stderr) && stderr.includes("rpc"))
    return ["TooOld", "its muster is too old", "Upgrade muster there."]
  const isMissing = COMMAND_NOT_FOUND.includes(exitCode)
  return [
    "NoMuster",
    isMissing ? "no muster was found there" : `\`${muster} rpc\` exited ${exitCode} there without answering as muster`,
    "Install it, or give its whole path with `muster machine add --muster`. Commands that ssh runs often get a shorter PATH.",
  ]
}

export const whyUnreachable = (route: Route, exitCode: number, stderr: string): MachineError => {
  const [reason, what, advice] = causeOf(route, exitCode, stderr)
  const lastLine = stderr.split("\n").findLast((line) => line.trim() !== "") ?? ""
  const words = lastLine.replace(/\p{C}/gu, " ").trim().slice(0, 200)
  const said = words === "" || reason === "TooOld" ? "" : ` (${words})`
  return new MachineError({
    machine: route.name,
    reason,
    message: `Can't reach ${route.name}: ${what}${said}. ${advice}`,
  })
}

export const otherWire = (machine: string, version: string, isOlder: boolean): MachineError =>
  new MachineError({
    machine,
    reason: "TooOld",
    message: isOlder
      ? `Can't reach ${machine}: its muster, ${version}, is too old. Upgrade muster there.`
      : `Can't reach ${machine}: this muster is too old for its ${version}. Upgrade muster here.`,
  })

export const noAnswer = (machine: string, seconds: number): MachineError =>
  new MachineError({ machine, reason: "NoAnswer", message: `Can't reach ${machine}: no answer in ${seconds} s.` })

export const badAnswer = (machine: string, fault: string): MachineError =>
  new MachineError({ machine, reason: "BadAnswer", message: `What ${machine} sent ${fault}, so it was not used.` })
