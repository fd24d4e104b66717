import type { Hold } from "../plan.ts"
import { type Block, MAX_HEADING, within } from "./outline.ts"
import * as Words from "./words.ts"

/** An outline, with what each block's first line says. */
export interface Tree {
  readonly root: Block
  /** The one heading that all else is under. */
  readonly title: Block | undefined
  readonly head: (block: Block) => Words.Head
  readonly parentOf: (block: Block) => Block | undefined
  /** Whether the block, or one that holds it, passes the test. */
  readonly isUnder: (block: Block | undefined, test: (outer: Block) => boolean) => boolean
  /** Its number tells its place in an order. */
  readonly isNumbered: (block: Block) => boolean
  /** What it says of all that is under it. */
  readonly rulingOf: (block: Block) => Hold | undefined
}

export const isHeading = ({ kind, depth }: Block): boolean => kind === "section" && depth > 0 && depth <= MAX_HEADING

export const memoized = <A>(compute: (block: Block) => A): ((block: Block) => A) => {
  const known = new Map<Block, A>()
  return (block) => {
    const value = known.get(block) ?? compute(block)
    known.set(block, value)
    return value
  }
}

/** Kiro also writes the steps 2.1 and 2.2 beside their parent 2, not under it. */
const nestByIds = (block: Block, head: Tree["head"]): void => {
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

export const treeOf = (root: Block): Tree => {
  const head = memoized((block) => Words.headOf(block.head))
  nestByIds(root, head)
  const parents = new Map(within(root).flatMap((block) => block.children.map((child) => [child, block] as const)))
  const [first, second] = root.children
  const title = first && !second && isHeading(first) && first.depth === 1 ? first : undefined
  const isUnder: Tree["isUnder"] = (block, test) =>
    block !== undefined && (test(block) || isUnder(parents.get(block), test))
  const rulings = new Map(
    within(root).flatMap((block) => {
      const ruling = block.children.length > 0 ? Words.rulingOf(head(block)) : undefined
      // Whoever adds a file that is called "Ideas" means those.
      const isOnlyName = block === title && (ruling === "later" || !Words.isOnePhrase(head(block)))
      return ruling && !isOnlyName ? [[block, ruling] as const] : []
    }),
  )
  return {
    root,
    title,
    head,
    parentOf: (block) => parents.get(block),
    isUnder,
    isNumbered: (block) => block.kind === "item" && (block.number !== undefined || head(block).id?.isOrdinal === true),
    rulingOf: (block) => rulings.get(block),
  }
}
