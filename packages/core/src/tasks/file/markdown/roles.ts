import { ASK_FOR_PLAN, type Problem, quoted } from "../Draft.ts"
import { type Block, within } from "./outline.ts"
import { isHeading, memoized, type Tree } from "./tree.ts"
import * as Words from "./words.ts"

/** Which of a file's headings and items are tasks. */

/** A task takes all that is below it. A group holds tasks, and a note none. */
export type Role = "task" | "group" | "note"

export interface Roles {
  readonly roleOf: (block: Block) => Role
  /** Where the file could be read two ways. */
  readonly doubt: Problem | undefined
}

const doubtAt = (block: Block, what: string): Problem => ({ line: block.start + 1, message: `${what} ${ASK_FOR_PLAN}` })

const isRuledOut = ({ isUnder, rulingOf }: Tree, block: Block | undefined): boolean =>
  isUnder(block, (outer) => outer.kind === "section" && rulingOf(outer) !== undefined)

/** For a file that marks its tasks, with boxes or as headings such as "Task 3". Undefined for any other. */
const markedRoles = (tree: Tree): Roles | undefined => {
  const { root, title, head, parentOf, isUnder, isNumbered } = tree
  const hasBox = (block: Block): boolean => head(block).hasBox
  const isChecklist = (block: Block): boolean =>
    block.kind === "section" &&
    block !== title &&
    !hasBox(block) &&
    Words.isChecklist(head(block)) &&
    !within(block).some((inner) => head(inner).id?.isOrdinal && hasBox(inner))
  // Where the tasks have ids, as spec-kit's do, a checklist without any is for whoever reads the plan.
  const hasIds = within(root).some((block) => hasBox(block) && head(block).id?.word === "t")
  const isCriteria = memoized(
    (block) => !hasBox(block) && (Words.isCriteria(head(block)) || (hasIds && isChecklist(block))),
  )
  const boxesIn = (block: Block, isSkipped = isCriteria): ReadonlyArray<Block> =>
    block.children.flatMap((child) => (isSkipped(child) ? [] : hasBox(child) ? [child] : boxesIn(child, isSkipped)))
  const workIn = (block: Block): ReadonlyArray<Block> =>
    boxesIn(block, (inner) => isCriteria(inner) || isChecklist(inner))

  /** A heading is one piece of work if the boxes under it are only its steps, or only say how to check it. */
  const isChecked = (block: Block): boolean => workIn(block).length === 0 && within(block).some(hasBox)
  const isStage = (block: Block): boolean => isHeading(block) && Words.isStage(head(block))
  const isTaskHeading = (block: Block): boolean =>
    isHeading(block) &&
    (hasBox(block) || /^(task|story|step|t|us)$/.test(head(block).id?.word ?? "")) &&
    workIn(block).every((box) => head(box).id?.word === "step")
  const findUnits = (block: Block): ReadonlyArray<Block> => {
    const stages = block.children.filter(isStage)
    const areStagesUnits = stages.some(isChecked) && stages.every((stage) => workIn(stage).length === 0)
    return block.children.flatMap((child) => {
      if (child !== title && isTaskHeading(child)) return [child]
      const inner = findUnits(child)
      return areStagesUnits && isStage(child) && inner.length === 0 ? [child] : inner
    })
  }
  const found = new Set(findUnits(root))
  const isLoose = (box: Block): boolean => !isUnder(box, (outer) => found.has(outer))
  const [boxes, work] = [boxesIn(root).filter(isLoose), workIn(root).filter(isLoose)]
  // One whose id a box has too is that box's details.
  const boxIds = new Set(boxes.map((box) => head(box).id?.key))
  const units = new Set([...found].filter((unit) => hasBox(unit) || !head(unit).id || !boxIds.has(head(unit).id?.key)))
  if (units.size === 0 && !within(root).some(hasBox)) return undefined

  /** Where a parent and only some of its parts are ticked, the others are still to do. */
  const isDoneByParts = (parent: Block): boolean => {
    const parts = parent.children.filter(hasBox)
    const isDone = (block: Block): boolean => head(block).hold === "done"
    return parts.some(isNumbered) || (isDone(parent) && parts.some(isDone) && !parts.every(isDone))
  }
  const roleOf: Roles["roleOf"] = memoized((block) => {
    if (units.has(block)) return "task"
    if (isCriteria(block) || found.has(block) || (units.size > 0 && isChecklist(block))) return "note"
    if (block.kind === "item" && hasBox(block)) return isDoneByParts(block) ? "group" : "task"
    if (block.children.some((child) => roleOf(child) !== "note")) return "group"
    // What is ruled out is no context either: an agent might take it for work.
    return block.kind === "item" && parentOf(block)?.kind === "section" && isRuledOut(tree, block) ? "task" : "note"
  })

  const [[unit], [box]] = [units, boxes]
  if (unit && work.length > 0 && ![...units].some((one) => within(one).some(hasBox))) {
    const what = `${quoted(head(unit).title)} has no tick box, as other tasks have. Give it one if it is a task.`
    return { roleOf, doubt: doubtAt(unit, what) }
  }
  const hasOtherLists = within(root).some(
    (block) => block.kind === "item" && !isUnder(block, (outer) => hasBox(outer) || isChecklist(outer)),
  )
  if (!unit && box && work.length === 0 && hasOtherLists)
    return { roleOf, doubt: doubtAt(box, "The only tick boxes seem to say how to check the work. Give each task one.") }
  return { roleOf, doubt: undefined }
}

/** In a document, as against a list of things to do, lists also describe. */
const isDocument = ({ head, parentOf, title, root }: Tree, lists: ReadonlyArray<Block>, exhibits: number): boolean => {
  const items = lists.flatMap(({ children }) => children)
  const definitions = items.filter((item) => /^\*\*[^*]+(:\*\*|\*\*:)/.test(item.head))
  const isChapter = (list: Block): boolean => isHeading(list) && head(list).id !== undefined
  const isLabelInChapter = (list: Block): boolean =>
    !isHeading(list) && ![undefined, root, title].includes(parentOf(list))
  return (
    lists.length > 1 &&
    (exhibits > 1 ||
      definitions.length * 3 > items.length ||
      lists.some((list) => !Words.isStage(head(list)) && (isChapter(list) || isLabelInChapter(list))))
  )
}

/** The outermost items are the tasks. In a document, only those of the lists that are called so. */
const plainRoles = (tree: Tree, exhibits: number): Roles => {
  const { root, title, head, parentOf, isUnder, rulingOf } = tree
  const sections = within(root).filter((block) => block.kind === "section" && !isRuledOut(tree, block))
  const isAside = (block: Block): boolean =>
    block !== title && (Words.isNotes(head(block)) || Words.isCriteria(head(block)))
  const lists = sections.filter(
    (block) => block.children.some(({ kind }) => kind === "item") && !isUnder(block, isAside),
  )
  const isPicky = isDocument(tree, lists, exhibits)
  const chosen = new Set(lists.filter((list) => !isPicky || Words.isWork(head(list))))

  const roleOf: Roles["roleOf"] = memoized((block) => {
    if (block.kind === "section") return block.children.some((child) => roleOf(child) !== "note") ? "group" : "note"
    const parent = parentOf(block) ?? root
    if (parent.kind === "section" && !chosen.has(parent) && !isRuledOut(tree, parent)) return "note"
    const isLabel = Words.isStage(head(block)) || (Words.isOnePhrase(head(block)) && rulingOf(block) !== undefined)
    return isLabel && block.children.length > 0 ? "group" : "task"
  })

  const isMissed = (block: Block): boolean => isHeading(block) && Words.isStage(head(block)) && roleOf(block) === "note"
  const [first] = lists[0]?.children ?? []
  const isUnsure = first && isPicky && (chosen.size === 0 || sections.some(isMissed))
  const what = "This file's lists may be tasks or descriptions. Give each task a tick box: `- [ ]`."
  return { roleOf, doubt: isUnsure ? doubtAt(first, what) : undefined }
}

/** `exhibits` counts the file's tables and blocks of code. */
export const rolesOf = (tree: Tree, exhibits: number): Roles => markedRoles(tree) ?? plainRoles(tree, exhibits)
