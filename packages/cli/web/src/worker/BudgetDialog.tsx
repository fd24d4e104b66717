import { type ReactNode, useState } from "react"
import { closeOverlay } from "../shell/overlay.ts"
import { Dialog } from "../ui/Dialog.tsx"
import { Field } from "../ui/fields.tsx"

export const BudgetDialog = ({ onChosen }: { readonly onChosen: (dollars: number) => void }): ReactNode => {
  const [amount, setAmount] = useState<string>()
  return (
    <Dialog
      title="Set another budget"
      onSubmit={() => {
        closeOverlay()
        onChosen(Number(amount))
      }}
      submit={{ label: "Send with this budget" }}
    >
      <p>What the worker has spent so far counts towards it.</p>
      <Field label="Budget in dollars" type="number" step="any" min={0} required data-autofocus onChange={setAmount} />
    </Dialog>
  )
}
