import { createHash } from "node:crypto"
import type { OpenRequest } from "@muster/core"

type Labels = Pick<OpenRequest, "name" | "badge">

/** A longer badge covers the pane. */
const BADGE_LENGTH = 30

const plain = (text: string): string => text.replace(/\p{Cc}+/gu, " ")
const base64 = (text: string): string => Buffer.from(text).toString("base64")
const command = (text: string): string => `\x1b]${text}\x07`

/** iTerm2 evaluates `\(…)` in a session's name. */
export const titleOf = ({ name, badge = "" }: Labels): string =>
  plain(`[${name}] ${badge}`).replaceAll("\\(", "\\ (").trimEnd()

/** A colour of even brightness, whose hue follows from the name. */
const tabColour = (name: string): string => {
  const hue = (createHash("sha256").update(name).digest().readUInt8() / 256) * 2 * Math.PI
  return ["red", "green", "blue"]
    .map((channel, at) => {
      const level = Math.round(140 + 75 * Math.cos(hue - (at * 2 * Math.PI) / 3))
      return command(`6;1;bg;${channel};brightness;${level}`)
    })
    .join("")
}

/** The escape sequences that set a pane's badge and tab colour, which scripting can't. */
export const lookOf = ({ name, badge = "" }: Labels): string => {
  const text = [name, [...badge].slice(0, BADGE_LENGTH).join("")].map(plain).join("\n").trimEnd()
  // A badge's format is evaluated, and a variable's value isn't.
  const format = "\\(user.musterBadge)"
  return (
    command(`1337;SetUserVar=musterBadge=${base64(text)}`) +
    command(`1337;SetBadgeFormat=${base64(format)}`) +
    tabColour(name)
  )
}
