/** Where a scripted turn stands still until the test lets it go on. Once released it stays open. */
export class Gate {
  /** Resolves when a turn first arrives here. */
  readonly reached: Promise<void>
  readonly #released: Promise<void>
  #arrive = (): void => {}
  #open = (): void => {}

  constructor() {
    this.reached = new Promise((resolve) => (this.#arrive = resolve))
    this.#released = new Promise((resolve) => (this.#open = resolve))
  }

  release(): void {
    this.#open()
  }

  /** Called by the model: announces the arrival, and resolves on release. */
  pass(): Promise<void> {
    this.#arrive()
    return this.#released
  }
}
