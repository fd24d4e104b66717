import type { ComponentProps, MouseEvent, ReactNode } from "react"
import { navigate } from "../lib/router.ts"

/** A link to another view. With a modifier key it is the browser's to open. */
export const Link = ({ to, ...props }: { readonly to: string } & ComponentProps<"a">): ReactNode => {
  const onClick = (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return
    event.preventDefault()
    navigate(to)
  }
  return <a href={to} onClick={onClick} {...props} />
}
