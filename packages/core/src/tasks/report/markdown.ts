import { type BacklogReport, commandOf, type Task } from "@muster/contracts"
import { factsOf, refusalsOf, remarkOn, sectionsOf, stoppedEarly, tallyOf } from "@muster/contracts/tasks/words"
import { plain } from "../../merging/handBack.ts"
import { fenced } from "../briefing.ts"

/** A report to paste to a team. All that others wrote is set as code, where it can't link, mention, hide or format. */

const LONGEST_TEXT = 1500

const block = (text: string | null): ReadonlyArray<string> => {
  const whole = plain(text ?? "").trim()
  return whole === "" ? [] : [fenced(whole.length > LONGEST_TEXT ? `${whole.slice(0, LONGEST_TEXT)}…` : whole)]
}

const code = (text: string): string => {
  const line = plain(text).replace(/\s+/g, " ")
  const ticks = "`".repeat((line.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0) + 1)
  return ticks.length === 1 ? `\`${line}\`` : `${ticks} ${line} ${ticks}`
}

const entryOf = (task: Task): ReadonlyArray<string> => {
  const { name, state, next, summary } = task
  const remark = remarkOn(task)
  if (next === null && state !== "merged") return [`- ${code(name)}${remark && `: ${code(remark.slice(0, 200))}`}`]
  const facts = [state === "merged" ? code(remark) : state, ...factsOf(task)].join(", ")
  return [
    `### ${code(name)}`,
    facts,
    ...block(state === "merged" ? summary : remark),
    ...block(refusalsOf(task).join("\n")),
    ...(next
      ? [
          `Next: ${code(commandOf(next))}${next.to ? ` to ${/^[\w ,']+$/.test(next.to) ? next.to : code(next.to)}` : ""}`,
        ]
      : []),
  ]
}

export const reportInMarkdown = (report: BacklogReport): string => {
  const sections = sectionsOf(report.tasks).flatMap(({ heading, tasks }) => [
    `## ${heading} (${tasks.length})`,
    ...tasks.flatMap(entryOf),
  ])
  return `${["# Backlog", tallyOf(report.tasks), ...block(stoppedEarly(report)), ...sections].join("\n\n")}\n`
}
