import { TerminalFrame, type Worker } from "@muster/contracts"
import { Keyboard, KeyboardOff, MonitorOff } from "lucide-react"
import { type KeyboardEvent, type ReactNode, useEffect, useMemo, useRef } from "react"
import { api } from "../api/client.ts"
import { useAction } from "../api/useAction.ts"
import { useFollowed } from "../api/useFollowed.ts"
import { useKeys } from "../lib/useKeys.ts"
import { toast } from "../live/toasts.ts"
import { Button } from "../ui/Button.tsx"
import { Empty } from "../ui/Empty.tsx"
import { Loading } from "../ui/Loaded.tsx"
import { Problem } from "../ui/Problem.tsx"
import { Sentence } from "../ui/Sentence.tsx"
import { keyOf, makeTypist } from "./keys.ts"
import { Screen } from "./Screen.tsx"

/** What a phone's keyboard lacks: the label, and the key. */
const TOUCH_KEYS = { Esc: "Escape", Tab: "Tab", "^C": "C-c", "←": "Left", "↓": "Down", "↑": "Up", "→": "Right" }

const STATUS: Readonly<Record<TerminalFrame["keyboard"], string>> = {
  free: "You are watching. No key reaches the agent.",
  held: "You have the keyboard, and muster types nothing. `Ctrl+]` hands it back.",
  none: "This pane can only be shown here. `muster attach` types into it.",
}

/** A monospaced character is about this many times as wide as its font is high. */
const CHARACTER_WIDTH = 0.61

const Terminal = ({ frame, isLinked }: { readonly frame: TerminalFrame; readonly isLinked: boolean }): ReactNode => {
  const { viewer, keyboard, screen } = frame
  const isHeld = keyboard === "held" && isLinked
  const { pending, run } = useAction(toast)
  const [pane, field] = [useRef<HTMLDivElement>(null), useRef<HTMLTextAreaElement>(null)]
  const path = { id: viewer }
  const release = (): void => run(api.terminal.release({ path }))
  const handBack = (): void => {
    pane.current?.focus()
    release()
  }
  const take = (): void => {
    if (field.current) field.current.value = ""
    // A phone shows its keyboard only for a focus that a tap has just given.
    field.current?.focus()
    run(api.terminal.take({ path }))
  }
  const type = useMemo(
    () =>
      makeTypist(viewer, (message) => {
        toast(message)
        release()
      }),
    [viewer, isHeld],
  )
  // Text waits in the field until the keyboard is ours. If that is lost, the field keeps the focus: the rest of a
  // sentence would otherwise act as the page's shortcuts.
  const flush = (): void => {
    if (!isHeld || !field.current?.value) return
    type({ text: field.current.value })
    field.current.value = ""
  }
  useEffect(flush, [isHeld])
  useKeys({ r: keyboard === "free" ? take : () => field.current?.focus() })

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.nativeEvent.isComposing) return
    const key = keyOf(event)
    if (event.ctrlKey && (event.key === "]" || event.code === "BracketRight")) handBack()
    else if (isHeld && key !== undefined) type({ key })
    else if (key === "Escape") pane.current?.focus()
    else if (key !== "Enter") return
    event.preventDefault()
  }
  return (
    <>
      <div
        ref={pane}
        className="pane"
        role="region"
        aria-label="Screen"
        tabIndex={0}
        data-held={isHeld}
        onClick={() => isHeld && getSelection()?.isCollapsed && field.current?.focus()}
      >
        <div style={{ fontSize: `clamp(10px, 100cqw / ${screen.columns * CHARACTER_WIDTH}, 13px)` }}>
          <Screen screen={screen} />
        </div>
      </div>
      <footer className="action-bar terminal-bar">
        <textarea
          ref={field}
          aria-label="Keys for the agent"
          tabIndex={isHeld ? 0 : -1}
          autoCapitalize="off"
          autoComplete="off"
          autoCorrect="off"
          spellCheck={false}
          onKeyDown={onKeyDown}
          onInput={({ nativeEvent }) => nativeEvent.isComposing || flush()}
          onCompositionEnd={flush}
          onPaste={(event) => {
            event.preventDefault()
            if (isHeld) type({ paste: event.clipboardData.getData("text") })
          }}
        />
        <p role="status" className="muted">
          {isLinked && <Sentence text={STATUS[keyboard]} />}
        </p>
        {isHeld && (
          <div className="touch-keys" onPointerDown={(event) => event.preventDefault()}>
            {Object.entries(TOUCH_KEYS).map(([label, key]) => (
              <Button key={key} label={label} onClick={() => type({ key })} />
            ))}
          </div>
        )}
        {keyboard !== "none" && (
          <Button
            label={isHeld ? "Hand back the keyboard" : "Take the keyboard"}
            icon={isHeld ? KeyboardOff : Keyboard}
            tone={isHeld ? "plain" : "primary"}
            pending={pending}
            disabled={!isLinked}
            onClick={isHeld ? handBack : take}
          />
        )}
      </footer>
    </>
  )
}

const Watched = ({ id }: { readonly id: string }): ReactNode => {
  const { value: frame, error: problem } = useFollowed(`/api/workers/${encodeURIComponent(id)}/terminal`, TerminalFrame)
  if (frame === undefined) {
    return problem ? (
      <Empty icon={MonitorOff} title="No terminal" hint={problem} />
    ) : (
      <Loading label="Opening the terminal…" />
    )
  }
  return (
    <>
      {problem && <Problem message={problem} />}
      <Terminal frame={frame} isLinked={problem === undefined} />
    </>
  )
}

export const TerminalTab = ({ worker: { id, mode, state } }: { readonly worker: Worker }): ReactNode => {
  if (mode !== "terminal") {
    return <Empty icon={MonitorOff} title="No terminal" hint={`A ${mode} worker has no pane. See its conversation.`} />
  }
  if (state === "closed" || state === "stopped") {
    return <Empty icon={MonitorOff} title="No terminal" hint="Resume this worker to give it one." />
  }
  return <Watched id={id} />
}
