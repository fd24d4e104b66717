import { Schema } from "effect"
import { token } from "../api/token.ts"
import { makeStore } from "../lib/store.ts"

const isLoopback = ["127.0.0.1", "localhost", "[::1]"].includes(location.hostname)
const HOW_TO_PAIR = "On your computer, open Devices in the dashboard, and scan a new code."

/** What to do when the server doesn't let this page in. */
export const signInHint = makeStore(
  isLoopback
    ? "Open the whole link that `muster serve` printed. The part after the # is the key to this page."
    : `This device is not paired. ${HOW_TO_PAIR}`,
)

const decodePaired = Schema.decodeUnknownSync(Schema.Struct({ token: Schema.String }))

const deviceName = (): string =>
  ["iPhone", "iPad", "Android", "Macintosh", "Windows", "Linux"].find((kind) => navigator.userAgent.includes(kind)) ??
  "Browser"

const redeem = async (): Promise<void> => {
  const [, code] = /^#pair=([\w-]+)$/.exec(location.hash) ?? []
  if (code === undefined) return
  history.replaceState(null, "", location.pathname + location.search)
  try {
    const response = await fetch("/api/devices/pair", {
      method: "POST",
      headers: { authorization: `Bearer ${code}`, "content-type": "application/json" },
      body: JSON.stringify({ name: deviceName() }),
    })
    if (response.status === 401) signInHint.set(`That code was used already, or has expired. ${HOW_TO_PAIR}`)
    else token.set(decodePaired(await response.json()).token)
  } catch (error) {
    console.warn("Pairing failed.", error)
    signInHint.set(`Pairing failed. ${HOW_TO_PAIR}`)
  }
}

/** Trades an invitation in the link's fragment for a token of this device's own. */
export const pairFromLink = (): Promise<void> => {
  addEventListener("hashchange", redeem)
  return redeem()
}
