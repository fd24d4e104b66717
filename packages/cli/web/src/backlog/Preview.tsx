import type { AddedFile } from "@muster/contracts"
import { LEFT_OUT } from "@muster/contracts/tasks/words"
import { type ReactNode, useEffect, useRef } from "react"
import { plural } from "../lib/format.ts"
import { Clipped } from "../ui/Clipped.tsx"

const MOST_SHOWN = 500

/** What adding a list would take and leave out, and where the work would go. */
export const Preview = ({ tasks, leftOut }: AddedFile): ReactNode => {
  const box = useRef<HTMLElement>(null)
  useEffect(() => void box.current?.scrollIntoView({ block: "nearest" }), [])
  const targets = new Set(
    tasks.map(
      ({ into, project, autoMerge }) => `${into} of ${project}, ${autoMerge ? "without review" : "after your review"}`,
    ),
  )
  return (
    <section ref={box} className="preview" aria-label="Preview">
      <p role="status" className="verbatim">
        {tasks.length === 0 ? "Nothing is new." : `${plural(tasks.length, "task")}, for ${[...targets].join("; ")}.`}
        {leftOut.length > 0 && ` Left out: ${plural(leftOut.length, "item")}.`}
      </p>
      <Clipped className="preview-list" label="What would be added">
        <ul>
          {tasks.slice(0, MOST_SHOWN).map(({ id, name, prompt, after }) => (
            <li key={id}>
              <b>{name}</b> {prompt.slice(0, 200).split("\n", 1)}
              {after.length > 0 && <span className="muted"> After {after.join(", ")}.</span>}
            </li>
          ))}
          {tasks.length > MOST_SHOWN && <li>And {plural(tasks.length - MOST_SHOWN, "more task")}.</li>}
          {leftOut.slice(0, MOST_SHOWN).map(({ text, reason }, at) => (
            <li key={at} className="muted">
              Left out, {LEFT_OUT[reason]}: {text}
            </li>
          ))}
        </ul>
      </Clipped>
    </section>
  )
}
