import { Component, type ReactNode } from "react"

interface BoundaryProps {
  readonly fallback: ReactNode
  readonly children: ReactNode
}

/** Shows `fallback` if its children can't be drawn, where React would blank the page. The cause goes to the console. */
export class Boundary extends Component<BoundaryProps, { readonly failed: boolean }> {
  override state = { failed: false }

  static getDerivedStateFromError = (): { failed: boolean } => ({ failed: true })

  override render(): ReactNode {
    return this.state.failed ? this.props.fallback : this.props.children
  }
}
