import type { SpawnRequest } from "@muster/contracts"
import { Effect, Hash } from "effect"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { started } from "../shell/follow.ts"
import { overlay } from "../shell/overlay.ts"
import { Dialog } from "../ui/Dialog.tsx"
import { Check, Field, Prose } from "../ui/fields.tsx"
import { AgentField, FolderField, MODES, useAgents } from "./choices.tsx"
import { MachineField } from "./Machines.tsx"

/** What was entered and has started no worker. It outlasts the dialog. */
let unsent: SpawnRequest = {}

/** Trust and a machine were chosen for their folder. */
const openedIn = (dir: string | undefined): SpawnRequest =>
  dir === undefined || dir === unsent.dir ? unsent : { ...unsent, dir, machine: undefined, trust: undefined }

/** What is left empty is left to the user's settings. */
const SpawnDialog = ({ dir }: { readonly dir: string | undefined }): ReactNode => {
  const [request, setRequest] = useState(() => openedIn(dir))
  const [opening] = useState(() => crypto.randomUUID())
  const action = useAction()
  const agents = useAgents()
  const can = (ability: string): boolean =>
    agents.find(({ name }) => name === request.agent)?.abilities.includes(ability) ?? true
  // An agent that runs in only one way leaves nothing to choose.
  const modes = MODES.filter(can)
  const headless = modes.length === 1 ? modes[0] === "headless" : !!request.headless
  const canAsk = headless && can("ask")
  const ask = canAsk && (request.ask ?? modes.length === 1)
  const change = (part: SpawnRequest): void => {
    unsent = { ...request, ...part }
    setRequest(unsent)
  }
  const start = (part: SpawnRequest): void => {
    change(part)
    const payload = { ...request, headless: headless || undefined, ask: ask || undefined, ...part }
    // The same request again, after a lost answer, gives the first one's worker.
    const key = `${opening} ${Hash.string(JSON.stringify(payload))}`
    const sent = unsent
    unsent = {}
    const keep = Effect.sync(() => (unsent = unsent.prompt === undefined ? sent : unsent))
    action.run(
      Effect.tapError(api.workers.spawn({ payload: { ...payload, key } }), () => keep),
      started,
    )
  }

  return (
    <Dialog
      title="New worker"
      action={action}
      remedies={[
        { option: "worktree", label: "Start without a worktree", run: () => start({ worktree: false }) },
        { option: "headless", label: "Start it headless", run: () => start({ headless: true }) },
        { option: "ask", label: "Start without asking", run: () => start({ ask: false }) },
      ]}
      onSubmit={() => start({})}
      submit={{ label: "Start worker" }}
    >
      <Prose
        label="Task"
        defaultValue={request.prompt}
        placeholder="What should it do? Leave this empty to start it idle."
        onChange={(typed) => change({ prompt: typed?.trim() ? typed : undefined })}
      />
      <MachineField value={request.machine} onChange={(machine) => change({ machine })} />
      <FolderField
        label="Folder"
        machine={request.machine}
        defaultValue={request.dir}
        onChange={(dir) => change({ dir })}
      />
      <div className="field-row">
        <AgentField agents={agents} value={request.agent} onChange={(agent) => change({ agent })} />
        <Field label="Name" defaultValue={request.name} placeholder="Automatic" onChange={(name) => change({ name })} />
        <Field
          label="Model"
          defaultValue={request.model}
          placeholder="Default"
          onChange={(model) => change({ model })}
        />
      </div>
      <div className="checks">
        <Check
          label="No worktree"
          checked={request.worktree === false}
          onChange={(on) => change({ worktree: on ? false : undefined })}
        />
        <Check
          label="Headless"
          checked={headless}
          disabled={modes.length === 1}
          onChange={(on) => change({ headless: on || undefined })}
        />
        {canAsk && <Check label="Ask for approval" checked={ask} onChange={(on) => change({ ask: on })} />}
        <Check
          label="Trust this folder"
          checked={!!request.trust}
          onChange={(on) => change({ trust: on || undefined })}
        />
      </div>
    </Dialog>
  )
}

export const showSpawn = (dir?: string): void => overlay.set(<SpawnDialog dir={dir || undefined} />)
