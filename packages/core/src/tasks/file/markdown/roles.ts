import { ASK_FOR_PLAN, type Problem, quoted } from "../Draft.ts"
import type { Hold } from "../plan.ts"
import { type Block, MAX_HEADING, type Outline, within } from "./outline.ts"
import * as Words from "./words.ts"

/** Which of a file's headings and items are tasks. */

/** A task takes all that is below it. A group holds tasks, and a note none. */
export type Role = "task" | "group" | "note"

export interface Roles {
  readonly head: (block: Block) => Words.Head
  readonly roleOf: (block: Block) => Role
  readonly parentOf: (block: Block) => Block | undefined
  /** Its number tells its place in an order. */
  readonly isNumbered: (block: Block) => boolean
  readonly rulingOf: (block: Block) => Hold | undefined
  /** Where the file could be read two ways. */
  readonly problems: ReadonlyArray<Problem>
}

const memoized = <A>(compute: (block: Block) => A): ((block: Block) => A) => {
  const known = new Map<Block, A>()
  return (block) => {
    const value = known.get(block) ?? compute(block)
    known.set(block, value)
    return value
  }
}

/** Kiro also writes the steps 2.1 and 2.2 beside their parent 2, not under it. */
const nestByIds = (block: Block, head: Roles["head"]): void => {
  let parent: Block | undefined
  for (const child of block.children.splice(0)) {
    const key = parent && head(parent).id?.key
    const isStep = child.kind === "item" && key !== undefined && head(child).id?.key.startsWith(`${key}.`)
    if (isStep) parent?.children.push(child)
    else block.children.push(child)
    if (!isStep) parent = child.kind === "item" && head(child).hasBox ? child : undefined
  }
  for (const child of block.children) nestByIds(child, head)
}

export const rolesOf = ({ root, exhibits }: Outline): Roles => {
  const head = memoized((block) => Words.headOf(block.head))
  nestByIds(root, head)
  const all = within(root)
  const parents = new Map(all.flatMap((block) => block.children.map((child) => [child, block] as const)))
  const hasBox = (block: Block): boolean => head(block).hasBox
  const isNumbered = (block: Block): boolean =>
    block.kind === "item" && (block.number !== undefined || head(block).id?.isOrdinal === true)
  const isHeading = ({ kind, depth }: Block): boolean => kind === "section" && depth <= MAX_HEADING
  const isUnder = (block: Block | undefined, test: (outer: Block) => boolean): boolean =>
    block !== undefined && (test(block) || isUnder(parents.get(block), test))

  /** Whoever adds a file that is called "Ideas" means those. */
  const title = root.children.length === 1 && root.children[0]?.depth === 1 ? root.children[0] : undefined
  const rulingOf = memoized((block) => {
    const ruling = Words.rulingOf(head(block))
    return block === title && (ruling === "later" || !Words.isOnePhrase(head(block))) ? undefined : ruling
  })

  // Where the tasks have ids, as spec-kit's do, a checklist without any is for whoever reads the plan.
  const hasIds = all.some((block) => hasBox(block) && head(block).id?.word === "t")
  const isCriteria = memoized(
    (block) =>
      !hasBox(block) &&
      (Words.isCriteria(head(block)) ||
        (hasIds && Words.isChecklist(head(block)) && !within(block).some((inner) => head(inner).id?.isOrdinal))),
  )
  const boxesIn = (block: Block): ReadonlyArray<Block> =>
    block.children.flatMap((child) => (isCriteria(child) ? [] : hasBox(child) ? [child] : boxesIn(child)))

  // "Task 3: Prices", under which the boxes are only its steps or its criteria, is one piece of work.
  const isWorkHeading = (block: Block): boolean =>
    isHeading(block) &&
    (hasBox(block) || /^(task|story|step|t|us)$/.test(head(block).id?.word ?? "")) &&
    boxesIn(block).every((box) => head(box).id?.word === "step")
  const findUnits = (block: Block): ReadonlyArray<Block> =>
    block.children.flatMap((child) => (child !== title && isWorkHeading(child) ? [child] : findUnits(child)))
  const found = findUnits(root)
  const unitSet = new Set(found)
  const boxes = boxesIn(root).filter((box) => !isUnder(box, (outer) => unitSet.has(outer)))
  // One that has a box of the same id elsewhere is that box's details.
  const boxIds = new Set(boxes.map((box) => head(box).id?.key))
  const units = new Set(found.filter((unit) => hasBox(unit) || !boxIds.has(head(unit).id?.key)))
  const isMarked = units.size > 0 || all.some(hasBox)

  const problems: Array<Problem> = []
  const doubt = (block: Block, what: string): void =>
    void problems.push({ line: block.start + 1, message: `${what} ${ASK_FOR_PLAN}` })
  const [firstUnit] = units
  if (firstUnit && boxes.length > 0 && ![...units].some((unit) => within(unit).some(hasBox)))
    doubt(
      firstUnit,
      `${quoted(head(firstUnit).title)} has no tick box, as other tasks have. Give it one if it is a task.`,
    )

  const isAside = (block: Block): boolean =>
    block.kind === "section" && block !== title && (Words.isNotes(head(block)) || isCriteria(block))
  const lists = all.filter(
    (block) =>
      block.kind === "section" &&
      block.children.some(({ kind }) => kind === "item") &&
      !isUnder(block, (outer) => isAside(outer) || rulingOf(outer) !== undefined),
  )
  // In a document, as against a list of things to do, lists also describe.
  const definitions = lists.flatMap(({ children }) => children.map(({ head }) => /^\*\*[^*]+(:\*\*|\*\*:)/.test(head)))
  const isDocument =
    !isMarked &&
    lists.length > 1 &&
    (exhibits.length > 1 ||
      lists.some((list) => isHeading(list) && head(list).id !== undefined && !Words.isStage(head(list))) ||
      lists.some(
        (list) =>
          !isHeading(list) &&
          !Words.isStage(head(list)) &&
          isHeading(parents.get(list) ?? root) &&
          parents.get(list) !== root &&
          parents.get(list) !== title,
      ) ||
      definitions.filter(Boolean).length * 3 > definitions.length)
  const chosen = new Set(isDocument ? lists.filter((list) => Words.isWork(head(list))) : lists)
  const [firstItem] = lists[0]?.children ?? []
  const isCovered = (stage: Block): boolean =>
    within(stage).some((inner) => chosen.has(inner)) || isUnder(stage, (outer) => rulingOf(outer) !== undefined)
  if (
    isDocument &&
    firstItem &&
    (chosen.size === 0 ||
      !all.filter((block) => isHeading(block) && Words.isStage(head(block)) && head(block).id).every(isCovered))
  )
    doubt(firstItem, "This file's lists may be tasks or descriptions. Give each task a tick box: `- [ ]`.")

  const markedRole = (block: Block): Role => {
    if (units.has(block)) return "task"
    if (isCriteria(block) || unitSet.has(block)) return "note"
    if (block.kind === "item" && hasBox(block))
      return block.children.some((step) => hasBox(step) && isNumbered(step)) ? "group" : "task"
    if (block.children.some((child) => roleOf(child) !== "note")) return "group"
    // What is ruled out is no context either: an agent might take it for work.
    const isOut = isUnder(parents.get(block), (outer) => outer.kind === "section" && rulingOf(outer) !== undefined)
    return block.kind === "item" && parents.get(block)?.kind === "section" && isOut ? "task" : "note"
  }
  const plainRole = (block: Block): Role => {
    const parent = parents.get(block) ?? root
    if (block.kind === "section") return block.children.some((child) => roleOf(child) !== "note") ? "group" : "note"
    const isOut = isUnder(parent, (outer) => rulingOf(outer) !== undefined)
    if (parent.kind === "section" && !chosen.has(parent) && !isOut) return "note"
    const isLabel = Words.isStage(head(block)) || (Words.isOnePhrase(head(block)) && rulingOf(block) !== undefined)
    return isLabel && block.children.length > 0 ? "group" : "task"
  }
  const roleOf: Roles["roleOf"] = memoized(isMarked ? markedRole : plainRole)
  return { head, roleOf, parentOf: (block) => parents.get(block), isNumbered, rulingOf, problems }
}
