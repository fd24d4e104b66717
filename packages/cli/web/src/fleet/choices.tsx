import type { AgentSummary } from "@muster/contracts"
import type { ComponentProps, ReactNode } from "react"
import { api } from "../api/client.ts"
import { useQuery } from "../api/useQuery.ts"
import { fleet } from "../live/state.ts"
import { Choice, type ChoiceProps, Field } from "../ui/fields.tsx"

export const MODES = ["terminal", "headless"]

/** The agents that can run as a worker. */
export const useAgents = (): ReadonlyArray<AgentSummary> =>
  (useQuery("agents", () => api.live.agents()).value?.agents ?? []).filter(({ abilities }) =>
    MODES.some((mode) => abilities.includes(mode)),
  )

export const AgentField = ({
  agents,
  ...props
}: Pick<ChoiceProps<string>, "value" | "onChange"> & { readonly agents: ReadonlyArray<AgentSummary> }): ReactNode => (
  <Choice
    label="Agent"
    options={[["Default"], ...agents.map(({ label, name }) => [label, name] as const)]}
    {...props}
  />
)

/** A folder of `machine`, or else of this one. Its known projects are offered. */
export const FolderField = ({
  machine,
  ...props
}: ComponentProps<typeof Field> & { readonly machine?: string }): ReactNode => {
  const imported = useQuery("projects", () => api.projects.list()).value?.projects ?? []
  const there = (fleet.get()?.workers ?? []).filter((worker) => (worker.machine ?? undefined) === machine)
  const projects = new Set([...there.map(({ project }) => project), ...(machine ? [] : imported)])
  const placeholder = machine ? `A path on ${machine}` : "Where muster serve was started"
  return (
    <>
      <Field list="projects" placeholder={placeholder} required={machine !== undefined} {...props} />
      <datalist id="projects">
        {[...projects].map((path) => (
          <option key={path} value={path} />
        ))}
      </datalist>
    </>
  )
}
