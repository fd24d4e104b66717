import type { Worker } from "@muster/contracts"
import { navigate, paths } from "../lib/router.ts"
import { toast } from "../live/toasts.ts"

let moves = 0
for (const type of ["pointerdown", "input", "popstate"]) addEventListener(type, () => moves++, true)

export const showWorker = ({ id }: Worker): void => navigate(paths.worker(id))

export const announce = ({ name }: Worker): void => toast(`${name} is now a worker.`)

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
