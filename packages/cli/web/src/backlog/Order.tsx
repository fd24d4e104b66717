import type { BacklogReport } from "@muster/contracts"
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from "react"
import { plural } from "../lib/format.ts"
import { paths } from "../lib/router.ts"
import { Link } from "../ui/Link.tsx"
import { StateIcon } from "../ui/StateIcon.tsx"
import { labelOf, lookOf } from "./looks.ts"
import { type Bundle, chainOf, stepsOf } from "./steps.ts"

const MOST_TASKS = 1000
/** With more lines into one step than this, none could be followed. Those of a chosen task are drawn all the same. */
const MOST_LINES = 24

const bend = (x1: number, y1: number, x2: number, y2: number): string =>
  `C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`

/** A curve from the foot of each bundle to the head of each that comes after it. */
const curvesIn = (graph: HTMLElement, links: ReadonlyArray<readonly [Bundle, Bundle]>): string => {
  const origin = graph.getBoundingClientRect()
  const boxes = new Map(
    [...graph.querySelectorAll<HTMLElement>("[data-bundle]")].map((box) => [
      box.dataset.bundle,
      box.getBoundingClientRect(),
    ]),
  )
  const curves = links.map(([earlier, later]) => {
    const [from = origin, to = origin] = [boxes.get(earlier.key), boxes.get(later.key)]
    const [x1 = 0, x2 = 0] = [from, to].map(({ left, width }) => left + width / 2 - origin.left)
    const [y1, y2] = [from.bottom - origin.top, to.top - origin.top]
    const between = [...boxes.values()].filter(({ top, bottom }) => top > from.bottom && bottom < to.top)
    if (between.length === 0) return `M${x1} ${y1}${bend(x1, y1, x2, y2)}`
    // A line that passed behind a box would seem to lead into it.
    const side = Math.max(...between.map(({ right }) => right)) - origin.left + 8
    const top = Math.min(...between.map((box) => box.top)) - origin.top
    const bottom = Math.max(...between.map((box) => box.bottom)) - origin.top
    return `M${x1} ${y1}${bend(x1, y1, side, top)}V${bottom}${bend(side, bottom, x2, y2)}`
  })
  return curves.join("")
}

/** What comes after what, from the top down. Choosing a task leaves only its chain. */
export const Order = ({ report: { tasks, order } }: { readonly report: BacklogReport }): ReactNode => {
  const graph = useRef<HTMLDivElement>(null)
  const [chosen, setChosen] = useState<string>()
  const [curves, setCurves] = useState("")
  const all = useMemo(() => stepsOf({ tasks: tasks.slice(0, MOST_TASKS), order }), [tasks, order])
  const task = tasks.find(({ id }) => id === chosen)
  const { steps, links, isThinned } = useMemo(() => {
    const bundle = all.flat().find((one) => one.tasks.some(({ id }) => id === chosen))
    const chain = bundle && chainOf(bundle, all.flat())
    const isShown = (one: Bundle): boolean => chain?.has(one) ?? true
    const steps = all.map((step) => step.filter(isShown)).filter((step) => step.length > 0)
    const into = steps.map((step) =>
      step.flatMap((later) => later.after.filter(isShown).map((one) => [one, later] as const)),
    )
    const links = into.flatMap((some) =>
      some.filter((link) => some.length <= MOST_LINES || (bundle && link.includes(bundle))),
    )
    return { steps, links, isThinned: links.length < into.flat().length }
  }, [all, chosen])
  useLayoutEffect(() => {
    const sizes = new ResizeObserver(() => graph.current && setCurves(curvesIn(graph.current, links)))
    if (graph.current) sizes.observe(graph.current)
    return () => sizes.disconnect()
  }, [links])
  useLayoutEffect(
    () => void graph.current?.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest" }),
    [chosen],
  )

  return (
    <>
      <p className="order-note" role="status">
        {task ? (
          <>
            Only the chain of{" "}
            <Link to={paths.task(task.id)} className="text-link">
              {task.name}
            </Link>{" "}
            is shown. Choose it again for all.
          </>
        ) : (
          `Choose a task to see only its chain${isThinned ? ", with the lines that are too many to draw here" : ""}.`
        )}
        {tasks.length > MOST_TASKS && ` Left out: the last ${plural(tasks.length - MOST_TASKS, "task")}.`}
      </p>
      <div className="scroll">
        <div ref={graph} className="order">
          <svg aria-hidden>
            <path d={curves} />
          </svg>
          {steps.map((step) => (
            <div
              key={step[0]?.step}
              role="group"
              aria-label={`Step ${(step[0]?.step ?? 0) + 1}`}
              className="order-step"
            >
              {step.map((bundle) => (
                <div key={bundle.key} data-bundle={bundle.key}>
                  {bundle.tasks.map((one) => (
                    <button
                      key={one.id}
                      type="button"
                      data-look={lookOf(one)}
                      aria-pressed={one === task}
                      title={`${labelOf(one)}${one.after.length > 0 ? `. After ${one.after.join(", ")}` : ""}`}
                      onClick={() => setChosen(one === task ? undefined : one.id)}
                    >
                      <span aria-hidden>
                        <StateIcon look={lookOf(one)} />
                      </span>
                      <span className="clip">{one.name}</span>
                    </button>
                  ))}
                </div>
              ))}
            </div>
          ))}
        </div>
      </div>
    </>
  )
}
