import { Deferred, Effect } from "effect"
import type { MemoryTerminal, TerminalInput } from "../MemoryMachine.ts"
import type { MenuText } from "./AgentDouble.ts"

/** An option's index, free words, or undefined for Escape. */
export type Choice = number | string | undefined

/** What a key asks of the agent behind the interface. */
export type Intent = { readonly submit: string } | "interrupt"

interface OpenMenu extends MenuText {
  readonly chosen: Deferred.Deferred<Choice>
  selected: number
  words: string
}

const RULE = "─".repeat(40)

/** An input box and menus that take keys as both agents do. Like theirs, an open menu is confirmed by a stray Enter. */
export class TerminalUi {
  /** The lines above the box. */
  said: ReadonlyArray<string> = []
  private draft = ""
  private stash = ""
  private readonly earlier: Array<string> = []
  private menu: OpenMenu | undefined

  constructor(
    private readonly terminal: MemoryTerminal,
    private readonly marker: string,
  ) {}

  draw(): void {
    const { menu, marker } = this
    const below =
      menu === undefined
        ? [`${marker} ${this.draft}`, RULE]
        : [
            ...menu.heading.map((line) => `  ${line}`),
            ...menu.options.map((option, at) => `${at === menu.selected ? marker : " "} ${at + 1}. ${option}`),
            "  Enter to confirm · Esc to cancel",
          ]
    this.terminal.screen = `${[...this.said, RULE, ...below].join("\n")}\n`
  }

  /** Shows a menu until it is answered. `onShown` runs once it is on the screen. */
  choose<E>(text: MenuText, onShown: Effect.Effect<void, E> = Effect.void): Effect.Effect<Choice, E> {
    const show = (menu: OpenMenu | undefined): Effect.Effect<void> =>
      Effect.sync(() => {
        this.menu = menu
        this.draw()
      })
    return Effect.flatMap(Deferred.make<Choice>(), (chosen) =>
      show({ ...text, chosen, selected: 0, words: "" }).pipe(
        Effect.zipRight(onShown),
        Effect.zipRight(chosen),
        Effect.ensuring(show(undefined)),
      ),
    )
  }

  take(input: TerminalInput): Intent | undefined {
    const intent = this.menu === undefined ? this.inBox(input) : this.inMenu(this.menu, input)
    this.draw()
    return intent
  }

  private inMenu(menu: OpenMenu, input: TerminalInput): undefined {
    const choose = (choice: Choice): void => Deferred.unsafeDone(menu.chosen, Effect.succeed(choice))
    const last = menu.options.length - 1
    if ("paste" in input) menu.words += input.paste
    else if (input.key === "Down") menu.selected = Math.min(menu.selected + 1, last)
    else if (input.key === "Up") menu.selected = Math.max(menu.selected - 1, 0)
    else if (input.key === "Enter") choose((menu.selected === last && menu.words) || menu.selected)
    else if (input.key === "Escape" || input.key === "C-c") choose(undefined)
    else if (Number(input.key) <= last + 1) choose(Number(input.key) - 1)
  }

  private inBox(input: TerminalInput): Intent | undefined {
    const { draft } = this
    if ("paste" in input) this.draft += input.paste
    else if (input.key === "Escape") return "interrupt"
    else if (input.key === "C-s") [this.draft, this.stash] = draft === "" ? [this.stash, ""] : ["", draft]
    else if (input.key === "Up") this.draft = this.earlier.pop() ?? draft
    else if (["Enter", "F12", "C-c"].includes(input.key) && draft.trim() !== "") {
      this.earlier.push(draft)
      ;[this.draft, this.stash] = [this.stash, ""]
      if (input.key !== "C-c") return { submit: draft }
    }
    return undefined
  }
}
