import * as fs from "node:fs"
import type { CopiedFolder } from "@muster/core"
import { type Mount, readOnly, writable } from "./bubblewrap.ts"
import { matches, plainText, realOf, replaceWith } from "./files.ts"

/** The copy of an agent's home. No mount point is made in the original, so a kill leaves nothing there. */

/** A larger file is shown read-only. */
const LARGEST_COPY = 2 ** 20

export interface Copy {
  readonly mounts: ReadonlyArray<Mount>
  /** Brings the logins into step. */
  readonly sync: () => void
}

const parsed = (text: string | undefined): object | undefined => {
  try {
    const value: unknown = JSON.parse(text ?? "")
    return typeof value === "object" && value !== null ? value : undefined
  } catch {
    return undefined
  }
}

/** A refresh changes values. A new section could name a server from which an agent takes its settings. */
const isRefreshOf = (before: string, now: string | undefined): now is string => {
  const [old, fresh] = [parsed(before), parsed(now)]
  if (old === undefined || fresh === undefined) return false
  const sections = Object.entries(fresh).filter(([, value]) => typeof value === "object" && value !== null)
  return Object.keys(old).every((key) => key in fresh) && sections.every(([key]) => key in old)
}

/** A refresh token works once, so whichever side has used it must hand the new one to the other. */
const keepInStep = (original: string, copy: string): (() => void) => {
  let known = plainText(original) ?? ""
  return () => {
    const [outer, inner] = [plainText(original), plainText(copy)]
    if (outer !== undefined && outer !== known) {
      // In place, as the copy may be a mount point.
      const file = fs.openSync(copy, fs.constants.O_RDWR | fs.constants.O_NOFOLLOW | fs.constants.O_TRUNC)
      fs.writeSync(file, outer)
      fs.closeSync(file)
      known = outer
    } else if (outer !== undefined && inner !== known && isRefreshOf(known, inner)) {
      // In place too: replacing the original would uncover it in every other sandbox that has a mount on it.
      fs.writeFileSync(original, inner)
      known = inner
    }
  }
}

export const copyFolder = (folder: CopiedFolder, copy: string): Copy => {
  const { without, logins = [], kept = {}, database } = folder
  const path = realOf(folder.path)
  if (path === undefined) return { mounts: [], sync: () => {} }
  fs.mkdirSync(copy)
  // What isn't there can't be covered, and the program could then make it for real.
  if (database !== undefined) {
    for (const name of without) fs.mkdirSync(`${path}/${name}`, { recursive: true })
    for (const name of logins) if (!fs.existsSync(`${path}/${name}`)) replaceWith(`${path}/${name}`, "{}", 0o600)
  }
  const mounts = fs.readdirSync(path, { withFileTypes: true }).flatMap((entry): ReadonlyArray<Mount> => {
    const { name } = entry
    const [from, to] = [`${path}/${name}`, `${copy}/${name}`]
    const covered = database === undefined ? [] : [writable(to, from)]
    if (name in kept || (database !== undefined && name.startsWith(database))) return []
    // The program can write this folder, so it may have made the link, to what is hidden from it.
    if (database !== undefined && entry.isSymbolicLink() && !logins.includes(name)) return []
    if (matches(without, name)) {
      if (database !== undefined) fs.mkdirSync(to)
      return covered
    }
    const info = fs.statSync(from, { throwIfNoEntry: false })
    if (info?.isFile() && info.size <= LARGEST_COPY) {
      fs.copyFileSync(from, to)
      return covered
    }
    return info?.isFile() || info?.isDirectory() ? [readOnly(from)] : []
  })
  const steps = logins.flatMap((name) => {
    const original = realOf(`${path}/${name}`)
    return original === undefined ? [] : [keepInStep(original, `${copy}/${name}`)]
  })
  return {
    mounts: [
      writable(database === undefined ? copy : path, path),
      ...mounts,
      ...Object.entries(kept).map(([name, from]) => writable(from, `${path}/${name}`)),
    ],
    sync: () => steps.forEach((step) => step()),
  }
}
