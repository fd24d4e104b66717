import * as fs from "node:fs"

/** Files that a contained program has had in its hands. Each may be a link, a pipe or gone. */

export const realOf = (path: string): string | undefined => {
  try {
    return fs.realpathSync.native(path)
  } catch {
    return undefined
  }
}

/** Gives `use` a descriptor, if the path is a plain file. Its folder must be one that the program couldn't replace. */
export const withPlainFile = <A>(path: string, use: (file: number, info: fs.Stats) => A): A | undefined => {
  if (!fs.lstatSync(path, { throwIfNoEntry: false })?.isFile()) return undefined
  const file = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK)
  try {
    const info = fs.fstatSync(file)
    return info.isFile() ? use(file, info) : undefined
  } finally {
    fs.closeSync(file)
  }
}

export const plainText = (path: string): string | undefined =>
  withPlainFile(path, (file) => fs.readFileSync(file, "utf8"))

/** A reader sees the old content or the new. */
export const replaceWith = (path: string, content: string | Buffer, mode: number, mtime?: Date): void => {
  const draft = `${path}.${process.pid}.tmp`
  fs.writeFileSync(draft, content, { mode, flag: "wx" })
  if (mtime) fs.utimesSync(draft, mtime, mtime)
  fs.renameSync(draft, path)
}

export const matches = (patterns: ReadonlyArray<string>, name: string): boolean =>
  patterns.some((pattern) => new RegExp(`^${pattern.replaceAll(".", "\\.").replaceAll("*", ".*")}$`).test(name))
