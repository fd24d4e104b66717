import type { Machine } from "@muster/contracts"
import { Server, ServerOff } from "lucide-react"
import type { ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { Choice, type ChoiceProps } from "../ui/fields.tsx"
import { Sentence } from "../ui/Sentence.tsx"

const useMachines = (): ReadonlyArray<Machine> =>
  useQuery("machines", () => api.live.machines(), { every: "30 seconds" }).value?.machines ?? []

/** The other machines, and why one doesn't answer. Nothing if there are none. */
export const Machines = (): ReactNode => {
  const machines = useMachines()
  if (machines.length === 0) return null
  return (
    <ul className="strip" aria-label="Machines">
      {machines.map(({ name, reachable, problem }) => (
        <li key={name}>
          {reachable ? <Server size={14} /> : <ServerOff size={14} />}
          <b>{name}</b>
          <span className="muted">
            <Sentence text={problem ?? "reachable"} />
          </span>
        </li>
      ))}
    </ul>
  )
}

/** Where a new worker is to run. Nothing if there is no choice. */
export const MachineField = (props: Pick<ChoiceProps<string>, "value" | "onChange">): ReactNode => {
  const machines = useMachines()
  if (machines.length === 0) return null
  const others = machines.map(({ name, reachable }) => [reachable ? name : `${name} (unreachable)`, name] as const)
  return <Choice label="Machine" options={[["This one"], ...others]} {...props} />
}
