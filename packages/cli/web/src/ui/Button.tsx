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

export const Button = ({ label, icon, tone = "plain", iconOnly, pending, ...props }: ButtonProps): ReactNode => {
  const Icon = pending ? LoaderCircle : icon
  return (
    <button
      type="button"
      className={`button ${tone}`}
      data-icon-only={iconOnly}
      aria-label={label}
      title={iconOnly ? label : undefined}
      {...props}
      disabled={pending || props.disabled}
    >
      {Icon && <Icon size={14} className={pending ? "spin" : undefined} />}
      <span>{label}</span>
    </button>
  )
}
