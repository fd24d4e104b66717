import type { SpawnRequest, SpawnResult } from "@muster/contracts"
import { Hash } from "effect"
import { type ReactNode, useState } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useQuery } from "../api/useQuery.ts"
import { fleet } from "../live/state.ts"
import { toast } from "../live/toasts.ts"
import { announce, showWorker } from "../shell/follow.ts"
import { closeOverlay, overlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Check } from "../ui/Check.tsx"
import { Dialog } from "../ui/Dialog.tsx"
import { MachineField } from "./Machines.tsx"

const MODES = ["terminal", "headless"]

const started = ({ worker, warnings }: SpawnResult, isShown: boolean): void => {
  warnings.forEach(toast)
  if (!isShown) return announce(worker)
  closeOverlay()
  showWorker(worker)
}

/** What is left empty is left to the user's settings. */
const SpawnDialog = ({ dir }: { readonly dir: string | undefined }): ReactNode => {
  const [request, setRequest] = useState<SpawnRequest>({ dir })
  const [opening] = useState(() => crypto.randomUUID())
  const { pending, error, run } = useAction()
  const imported = useQuery("projects", () => api.projects.list()).value?.projects ?? []
  const projects = new Set([...(fleet.get()?.workers ?? []).map(({ project }) => project), ...imported])
  const agents = (useQuery("agents", () => api.live.agents()).value?.agents ?? []).filter(({ abilities }) =>
    MODES.some((mode) => abilities.includes(mode)),
  )
  // An agent that runs in only one way leaves nothing to choose.
  const modes = MODES.filter(
    (mode) => agents.find(({ name }) => name === request.agent)?.abilities.includes(mode) ?? true,
  )
  const headless = modes.length === 1 ? modes[0] === "headless" : !!request.headless
  const canAsk = headless && (agents.find(({ name }) => name === request.agent)?.abilities.includes("ask") ?? true)
  const ask = canAsk && (request.ask ?? modes.length === 1)
  const change = (part: SpawnRequest): void => setRequest({ ...request, ...part })
  const start = (part: SpawnRequest): void => {
    change(part)
    const payload = { ...request, headless: headless || undefined, ask: ask || undefined, ...part }
    // The same request again, after a lost answer, gives the first one's worker.
    const key = `${opening} ${Hash.string(JSON.stringify(payload))}`
    run(api.workers.spawn({ payload: { ...payload, key } }), started)
  }

  return (
    <Dialog
      title="New worker"
      pending={pending}
      error={error}
      onClose={closeOverlay}
      remedies={[
        { option: "worktree", label: "Start without a worktree", run: () => start({ worktree: false }) },
        { option: "headless", label: "Start it headless", run: () => start({ headless: true }) },
        { option: "ask", label: "Start without asking", run: () => start({ ask: false }) },
      ]}
      onSubmit={() => start({})}
      action={<Button type="submit" label="Start worker" tone="primary" pending={pending} />}
    >
      <label className="field">
        Task
        <textarea
          rows={4}
          placeholder="What should it do? Leave this empty to start it idle."
          data-autofocus
          onChange={({ target }) => change({ prompt: target.value.trim() ? target.value : undefined })}
        />
      </label>
      <MachineField onChange={(machine) => change({ machine })} />
      <label className="field">
        Folder
        <input
          list="projects"
          defaultValue={dir}
          placeholder={request.machine ? `A path on ${request.machine}` : "Where muster serve was started"}
          required={request.machine !== undefined}
          spellCheck={false}
          onChange={({ target }) => change({ dir: target.value.trim() || undefined })}
        />
        <datalist id="projects">
          {[...projects].map((path) => (
            <option key={path} value={path} />
          ))}
        </datalist>
      </label>
      <div className="fields">
        <label className="field">
          Agent
          <select onChange={({ target }) => change({ agent: agents.find(({ name }) => name === target.value)?.name })}>
            <option value="">Default</option>
            {agents.map(({ name, label }) => (
              <option key={name} value={name}>
                {label}
              </option>
            ))}
          </select>
        </label>
        <label className="field">
          Name
          <input
            placeholder="Automatic"
            onChange={({ target }) => change({ name: target.value.trim() || undefined })}
          />
        </label>
        <label className="field">
          Model
          <input placeholder="Default" onChange={({ target }) => change({ model: target.value.trim() || undefined })} />
        </label>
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
