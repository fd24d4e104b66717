import type { LeftOut, TaskOptions } from "@muster/contracts"
import { type Drafts, refused } from "../Draft.ts"
import { draftsOf, type Hold, type Note, type Part } from "../plan.ts"
import { linkNeeds, type Mention } from "./needs.ts"
import { type Block, linesBelow, OPEN_BOX, type Outline, outlineOf, textAt, within } from "./outline.ts"
import { type Roles, rolesOf } from "./roles.ts"
import { type Tree, treeOf } from "./tree.ts"
import * as Words from "./words.ts"

/** The parser takes memory for each. */
const MAX_LINES = 100_000

/** The plan, the items that were taken for notes, and what each part says of others. */
interface Found {
  readonly root: Part
  readonly notes: ReadonlyArray<LeftOut>
  readonly mentions: ReadonlyMap<Part, Mention>
}

/** The plan of a Ralph loop, which takes one item at a time, from the top. */
const LOOP_PLAN = /(^|[/@])fix_plan\.md$/i

/** Of a section's own text, only such a line speaks of what the section depends on. */
const DEPENDENCY_LINE = /^\W{0,9}(depend|blocked by|prerequisite|requires).*/gim

const planOf = (outline: Outline, tree: Tree, { roleOf }: Roles, isLoop: boolean): Found => {
  const { head, isNumbered } = tree
  const [notes, mentions] = [new Array<LeftOut>(), new Map<Part, Mention>()]
  const all = within(outline.root)
  const isSpecKit = all.some((block) => head(block).isParallel && head(block).hasBox)
  const saysInOrder = (block: Block): boolean =>
    [block.head, ...block.lines.map((at) => outline.lines[at] ?? "")].some(Words.saysInOrder)
  /** The groups that say so themselves, or in one of their notes. */
  const ordered = new Set(
    all.filter(
      (block) =>
        block.kind === "section" &&
        (saysInOrder(block) ||
          block.children.some((child) => roleOf(child) === "note" && within(child).some(saysInOrder))),
    ),
  )
  const prose = (lines: ReadonlyArray<number>): string =>
    textAt(
      outline,
      lines.filter((at) => !outline.code.has(at)),
    )

  const mentioned = (block: Block, text: string, part: Part): Part => {
    mentions.set(part, { key: head(block).id?.key ?? block.number, references: Words.referencesIn(text) })
    return part
  }
  const common = (block: Block): Part => {
    const { title, isParallel } = head(block)
    return { line: block.start + 1, title: title.slice(0, 200), isParallel, needs: [] }
  }

  /** `lines` are those that belong to it, after its first. */
  const taskOf = (block: Block, lines: ReadonlyArray<number>, above: Hold | undefined): Part => {
    const { text, title, id, hold, hasBox } = head(block)
    const boxes = block.kind === "section" ? within(block).filter((inner) => head(inner).hasBox) : []
    const isTicked = boxes.length > 0 && boxes.every((inner) => head(inner).hold === "done")
    const [prompt, said] = [`${text}\n${textAt(outline, lines)}`.trim(), prose(lines)]
    const task = {
      prompt,
      words: Words.identityOf(title.slice(id?.length)) || prompt,
      criteria: Words.criteriaIn(said),
    }
    const own = hold ?? Words.statusIn(said) ?? (isTicked ? "done" : undefined)
    // An open box under "Done" is worth a person's look.
    const inherited = above === "done" && hasBox ? "dropped" : above
    return mentioned(block, `${text}\n${said}`, { ...common(block), task, hold: own ?? inherited })
  }

  const noteOf = (block: Block): Note => {
    for (const inner of within(block)) {
      const isItem =
        inner.kind === "item" && (head(inner).hasBox || inner === block || tree.parentOf(inner)?.kind === "section")
      if (isItem || (inner === block && Words.isStage(head(inner))))
        notes.push({ line: inner.start + 1, text: common(inner).title, reason: "note" })
    }
    return { text: withoutSamples([block.start, ...linesBelow(block)]), isRule: Words.isRules(head(block)) }
  }
  /** An example of a task would read as more work. */
  const withoutSamples = (lines: ReadonlyArray<number>): string =>
    textAt(
      outline,
      lines.filter((at) => !(outline.code.has(at) && OPEN_BOX.test(outline.lines[at] ?? ""))),
    ).trim()

  /** Items that give their whole order, or another than that of their numbers, are taken at their word. */
  const isSpeltOut = (items: ReadonlyArray<Part>): boolean => {
    const said = items.map((part) => mentions.get(part))
    const places = new Map(said.map((mention, at) => [mention?.key, at]))
    const looksAhead = (mention: Mention | undefined, at: number): boolean =>
      mention?.references?.some(({ first, isFirm }) => isFirm && (places.get(first.key) ?? 0) > at) === true
    return said.every((mention) => mention?.references !== undefined) || said.some(looksAhead)
  }

  const isSeries = (block: Block, members: ReadonlyArray<readonly [Block, Part]>): boolean => {
    if (isSpecKit) return true
    if (members.every(([, part]) => part.task) && isSpeltOut(members.map(([, part]) => part))) return false
    if (isLoop || tree.isUnder(block, (outer) => ordered.has(outer))) return true
    const isStep = ([inner, part]: readonly [Block, Part]): boolean =>
      (!part.task && Words.isStage(head(inner))) ||
      (inner.kind === "section" && (Words.isStage(head(inner)) || head(inner).id?.isOrdinal === true))
    const isCounted = ([inner]: readonly [Block, Part]): boolean =>
      isNumbered(inner) || (inner.kind === "section" && within(inner).some((item) => head(item).id?.isOrdinal))
    const isOneTask = /^(task|step)$/.test(head(block).id?.word ?? "")
    return isOneTask || members.some(isStep) || members.filter(isCounted).length * 2 > members.length
  }

  const groupOf = (block: Block, above: Hold | undefined): Part => {
    const isParent = block.kind === "item" && head(block).hasBox
    // Kiro ticks a parent whose optional steps are still open, and marks it under way once one step has begun.
    const own = isParent ? head(block).hold : tree.rulingOf(block)
    const hold = (isParent && (own === "done" || own === "under-way") ? undefined : own) ?? above
    const inner = block.children.filter((child) => roleOf(child) !== "note")
    const details = block.children.filter((child) => roleOf(child) === "note")
    const members = inner.flatMap((child) => {
      const part = roleOf(child) === "group" ? groupOf(child, hold) : taskOf(child, linesBelow(child), hold)
      return part.task?.prompt === "" ? [] : [[child, part] as const]
    })
    const parts = members.map(([, part]) => part)
    // What a checklist asks can be seen to only once the work above it is done.
    for (const [at, [child, part]] of members.entries())
      if (!part.task && Words.isChecklist(head(child)) && !isSeries(block, members))
        part.needs.push(...parts.slice(0, at))
    const ownLines = [
      ...block.lines,
      ...details.flatMap((child) => (child.kind === "item" ? [child.start, ...linesBelow(child)] : [])),
    ]
    // A parent with work of its own, to which its optional steps only add tests.
    if (isParent && prose(ownLines) !== "" && inner.every((child) => head(child).isOptional)) {
      const steps: Part = { ...common(block), parts, isSeries: true, hold }
      return { title: "", needs: [], isSeries: true, parts: [taskOf(block, ownLines, above), steps] }
    }
    const asides = isParent ? [] : details.map((child) => [child, noteOf(child)] as const)
    const told = [
      { text: withoutSamples(ownLines) },
      ...asides.flatMap(([{ kind }, note]) => (kind === "section" ? note : [])),
    ]
    const [only] = parts
    const criteria =
      parts.length === 1 && only?.task?.criteria?.length === 0 ? told.flatMap(({ text }) => Words.criteriaIn(text)) : []
    const group = {
      ...common(block),
      hold,
      notes: told.filter(({ text }) => text !== ""),
      priority: Words.priorityOf(head(block)),
    }
    if (only?.task && criteria.length > 0) only.task.criteria = criteria
    const said = isParent ? [prose(ownLines)] : (prose(ownLines).match(DEPENDENCY_LINE) ?? [])
    return mentioned(block, [head(block).text, ...said].join("\n"), {
      ...group,
      parts,
      isSeries: isSeries(block, members),
    })
  }

  return { root: groupOf(outline.root, undefined), notes, mentions }
}

/** With tick boxes, the open ones are the tasks. Without, the items of the outermost lists are. */
export const readMarkdown = (text: string, defaults: TaskOptions, name: string): Drafts => {
  if (text.split("\n", MAX_LINES + 2).length > MAX_LINES + 1)
    return refused(`This is over the limit of ${MAX_LINES} lines for a plan. Split it.`, MAX_LINES + 1)
  const outline = outlineOf(text)
  if (outline.problems.length > 0) return { drafts: [], problems: outline.problems }
  const tree = treeOf(outline.root)
  const roles = rolesOf(tree, outline.exhibits)
  if (roles.doubt) return { drafts: [], problems: [roles.doubt] }
  const { root, notes, mentions } = planOf(outline, tree, roles, LOOP_PLAN.test(name))
  const problems = linkNeeds(root, mentions)
  if (problems.length > 0) return { drafts: [], problems }
  const { leftOut = [], ...reading } = draftsOf(root, defaults)
  const samples = [...outline.code].flatMap((at): ReadonlyArray<LeftOut> => {
    const line = outline.lines[at] ?? ""
    return OPEN_BOX.test(line) ? [{ line: at + 1, text: line.trim().slice(0, 200), reason: "note" }] : []
  })
  return { ...reading, leftOut: [...leftOut, ...notes, ...samples].sort((a, b) => (a.line ?? 0) - (b.line ?? 0)) }
}
