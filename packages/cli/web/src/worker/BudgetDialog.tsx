import { type ReactNode, useState } from "react"
import { closeOverlay } from "../shell/overlay.ts"
import { Button } from "../ui/Button.tsx"
import { Dialog } from "../ui/Dialog.tsx"

export const BudgetDialog = ({ onChosen }: { readonly onChosen: (dollars: number) => void }): ReactNode => {
  const [amount, setAmount] = useState("")
  return (
    <Dialog
      title="Set another budget"
      onClose={closeOverlay}
      onSubmit={() => {
        closeOverlay()
        onChosen(Number(amount))
      }}
      action={<Button type="submit" label="Send with this budget" tone="primary" />}
    >
      <p>What the worker has spent so far counts towards it.</p>
      <label className="field">
        Budget in dollars
        <input
          type="number"
          step="any"
          min={0}
          required
          data-autofocus
          onChange={({ target }) => setAmount(target.value)}
        />
      </label>
    </Dialog>
  )
}
