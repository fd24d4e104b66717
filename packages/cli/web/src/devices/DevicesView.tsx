import type { Device, Invitation } from "@muster/contracts"
import { QrCode, Smartphone } from "lucide-react"
import { type ReactNode, useState } from "react"
import { encode } from "uqr"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import { clockTime } from "../lib/format.ts"
import { toast } from "../live/toasts.ts"
import { Button } from "../ui/Button.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loaded } from "../ui/Loaded.tsx"
import { Page } from "../ui/Page.tsx"

const NO_ADDRESS =
  "A phone needs an address for this page. Give it one with a tunnel of your own, such as `tailscale serve 7411`, and start `muster serve --public-url https://…` with that."

/** The margin that scanners need, in modules. */
const QUIET_ZONE = 4

const Code = ({ invitation: { url, expiresAt } }: { readonly invitation: Invitation }): ReactNode => {
  const { size, data } = encode(url, { border: QUIET_ZONE, ecc: "M" })
  const modules = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : ""))).join("")
  return (
    <section className="invitation" aria-label="Pairing code">
      <svg viewBox={`0 0 ${size} ${size}`} role="img" aria-label="QR code" shapeRendering="crispEdges">
        <path d={modules} />
      </svg>
      <p>
        Scan this with the device. It works once, until {clockTime(expiresAt)}.
        <br />
        Whoever has it can do all that you can do here.
      </p>
      <input readOnly aria-label="The same, as a link" value={url} onFocus={({ target }) => target.select()} />
    </section>
  )
}

const DeviceRow = ({ device, onChange }: { readonly device: Device; readonly onChange: () => void }): ReactNode => {
  const { pending, run } = useAction(toast)
  return (
    <li className="row device-row">
      <Smartphone size={14} />
      <b className="clip">{device.name}</b>
      <span className="muted clip">paired {clockTime(device.pairedAt)}</span>
      <Button
        label="Revoke"
        pending={pending}
        onClick={() => run(api.devices.revoke({ path: { id: device.id } }), onChange)}
      />
    </li>
  )
}

export const DevicesView = (): ReactNode => {
  const { pending, run } = useAction(toast)
  const [invitation, setInvitation] = useState<Invitation>()
  const query = useQuery("devices", () => api.devices.list(), { every: "2 seconds", version: invitation })
  const invite = (): void => run(api.devices.invite(), setInvitation)
  // Only the server knows whether it was used, has lapsed, or gave way to a newer one.
  const shown = invitation?.expiresAt === query.value?.invitedUntil ? invitation : undefined
  const publicUrl = query.value?.publicUrl
  return (
    <Page
      title="Devices"
      aside={<span className="muted clip">{publicUrl}</span>}
      actions={
        publicUrl && <Button label="Pair a device" icon={QrCode} tone="primary" pending={pending} onClick={invite} />
      }
    >
      <Loaded query={query} label="Reading the devices…">
        {({ devices }) => (
          <div className="scroll">
            {shown && <Code invitation={shown} />}
            {devices.length > 0 && (
              <ul aria-label="Paired devices">
                {devices.map((device) => (
                  <DeviceRow key={device.id} device={device} onChange={query.reload} />
                ))}
              </ul>
            )}
            {!publicUrl && <Empty icon={Smartphone} title="No public address" hint={NO_ADDRESS} />}
            {publicUrl && !shown && devices.length === 0 && (
              <Empty
                icon={Smartphone}
                title="No device is paired"
                hint="Pair a phone to approve, answer and merge from it."
              />
            )}
          </div>
        )}
      </Loaded>
    </Page>
  )
}
