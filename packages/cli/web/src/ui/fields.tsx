import type { ComponentProps, ReactNode } from "react"

interface CheckProps {
  readonly label: string
  readonly checked: boolean
  readonly disabled?: boolean
  readonly onChange: (checked: boolean) => void
}

export const Check = ({ label, checked, disabled, onChange }: CheckProps): ReactNode => (
  <label className="check">
    <input type="checkbox" checked={checked} disabled={disabled} onChange={(event) => onChange(event.target.checked)} />
    {label}
  </label>
)

export interface FieldProps {
  readonly label: string
  /** Gets nothing where the field is left empty. */
  readonly onChange: (value: string | undefined) => void
}

/** One line that isn't prose, such as a name, a path or a command. */
export const Field = ({
  label,
  onChange,
  ...props
}: FieldProps & Omit<ComponentProps<"input">, "onChange">): ReactNode => (
  <label className="field">
    {label}
    <input
      spellCheck={false}
      autoCapitalize="off"
      {...props}
      onChange={({ target }) => onChange(target.value.trim() || undefined)}
    />
  </label>
)

/** A dialog's main text, as it was typed. It gets the keyboard. */
export const Prose = ({
  label,
  onChange,
  ...props
}: FieldProps & Omit<ComponentProps<"textarea">, "onChange">): ReactNode => (
  <label className="field">
    {label}
    <textarea rows={4} data-autofocus {...props} onChange={({ target }) => onChange(target.value || undefined)} />
  </label>
)

export interface ChoiceProps<A> {
  readonly label: string
  /** Without a `value`, the first is chosen at the start. */
  readonly options: ReadonlyArray<readonly [label: string, value?: A]>
  readonly value?: A
  readonly onChange: (value: A | undefined) => void
}

export const Choice = <A extends string>({ label, options, value: chosen, onChange }: ChoiceProps<A>): ReactNode => (
  <label className="field">
    {label}
    <select value={chosen} onChange={({ target }) => onChange(options[target.selectedIndex]?.[1])}>
      {options.map(([shown, value = ""]) => (
        <option key={value} value={value}>
          {shown}
        </option>
      ))}
    </select>
  </label>
)
