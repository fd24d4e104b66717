import { LoaderCircle, type LucideIcon } from "lucide-react"
import type { ComponentProps, ReactNode } from "react"

export interface ButtonProps extends ComponentProps<"button"> {
  readonly label: string
  readonly icon?: LucideIcon
  readonly tone?: "plain" | "primary" | "danger" | "quiet"
  /** Show the icon alone: always, or only at phone width. */
  readonly iconOnly?: boolean | "narrow"
  readonly pending?: boolean
}

/** One that is disabled or pending keeps the focus, which a browser takes from a `disabled` button. */
export const Button = ({
  label,
  icon,
  tone = "plain",
  iconOnly,
  pending,
  disabled,
  ...props
}: ButtonProps): ReactNode => {
  const rests = pending || disabled
  const Icon = pending ? LoaderCircle : icon
  return (
    <button
      type="button"
      className={`button ${tone}`}
      data-icon-only={iconOnly}
      aria-label={label}
      title={iconOnly ? label : undefined}
      {...props}
      {...(rests && { "aria-disabled": true, tabIndex: -1, onClick: (event) => event.preventDefault() })}
    >
      {Icon && <Icon size={14} className={pending ? "spin" : undefined} />}
      <span>{label}</span>
    </button>
  )
}
