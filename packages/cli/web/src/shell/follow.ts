import type { SpawnResult, Worker } from "@muster/contracts"
import { navigate, paths } from "../lib/router.ts"
import { toast } from "../live/toasts.ts"
import { closeOverlay } from "./overlay.ts"

let moves = 0
for (const type of ["pointerdown", "input", "popstate"]) addEventListener(type, () => moves++, true)

const showWorker = ({ id }: Worker): void => navigate(paths.worker(id))

const announce = ({ name }: Worker): void => toast(`${name} is now a worker.`)

/** What a dialog does with the worker that it started. */
export const started = ({ worker, warnings }: SpawnResult, isShown: boolean): void => {
  warnings.forEach(toast)
  if (!isShown) return announce(worker)
  closeOverlay()
  showWorker(worker)
}

/**
 * What to do with a worker that is asked for now and comes later. A reader who has moved on meanwhile is only told:
 * what they are typing would otherwise go on in the new worker's composer.
 */
export const whenItComes = (): ((result: { readonly worker: Worker }) => void) => {
  const before = { moves, address: location.href }
  return ({ worker }) => {
    const hasMovedOn = moves !== before.moves || location.href !== before.address
    return hasMovedOn || document.querySelector("dialog[open]") ? announce(worker) : showWorker(worker)
  }
}
