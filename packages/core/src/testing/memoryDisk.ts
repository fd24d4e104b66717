export interface DiskNode {
  readonly kind: "file" | "directory" | "link"
  readonly inode: number
  /** A link's target. */
  readonly target: string
  bytes: Uint8Array
  mode: number
  mtimeMs: number
}

/** Thrown with the code that the operating system would give. */
export class DiskFault extends Error {
  constructor(readonly code: "ENOENT" | "EEXIST" | "EISDIR" | "ENOTDIR" | "ENOTEMPTY" | "ELOOP" | "EINVAL") {
    super(code)
  }
}

const MAX_LINK_DEPTH = 40

const parentOf = (path: string): string => path.slice(0, path.lastIndexOf("/")) || "/"

/** A tree of files by absolute path. Methods follow symlinks as the system calls of the same name do. */
export class MemoryDisk {
  private readonly nodes = new Map<string, DiskNode>()
  private readonly watchers = new Set<{ readonly path: string; readonly onChange: () => void }>()
  private inodes = 0

  constructor(private readonly now: () => number) {
    this.nodes.set("/", this.newNode("directory", 0o755, ""))
  }

  private newNode(kind: DiskNode["kind"], mode: number, target: string): DiskNode {
    return { kind, inode: ++this.inodes, target, bytes: new Uint8Array(), mode, mtimeMs: this.now() }
  }

  private notify(real: string): void {
    for (const { path, onChange } of [...this.watchers]) if (path === real || path === parentOf(real)) onChange()
  }

  private entriesChanged(real: string): void {
    this.get(parentOf(real)).mtimeMs = this.now()
    this.notify(real)
  }

  private below(real: string): Array<[string, DiskNode]> {
    const prefix = real === "/" ? real : `${real}/`
    const found: Array<[string, DiskNode]> = []
    this.nodes.forEach((node, path) => {
      if (path !== real && path.startsWith(prefix)) found.push([path, node])
    })
    return found
  }

  /** The path with symlinks resolved, whether or not it exists. */
  resolve(path: string, followLast: boolean = true, depth: number = 0): string {
    if (depth > MAX_LINK_DEPTH) throw new DiskFault("ELOOP")
    // The folders above a known path are real ones.
    const known = this.nodes.get(path)
    if (known !== undefined && known.kind !== "link") return path
    const parts = path.split("/").filter((part) => part !== "" && part !== ".")
    return parts.reduce((folder, part, at) => {
      const next = part === ".." ? parentOf(folder) : `${folder === "/" ? "" : folder}/${part}`
      const node = this.nodes.get(next)
      if (node?.kind !== "link" || (!followLast && at === parts.length - 1)) return next
      return this.resolve(node.target.startsWith("/") ? node.target : `${folder}/${node.target}`, true, depth + 1)
    }, "/")
  }

  find(path: string, followLast: boolean = true): DiskNode | undefined {
    return this.nodes.get(this.resolve(path, followLast))
  }

  get(path: string, followLast: boolean = true): DiskNode {
    const node = this.find(path, followLast)
    if (node !== undefined) return node
    this.folder(parentOf(this.resolve(path, followLast)))
    throw new DiskFault("ENOENT")
  }

  private folder(path: string): void {
    if (this.get(path).kind !== "directory") throw new DiskFault("ENOTDIR")
  }

  file(path: string): DiskNode {
    const node = this.get(path)
    if (node.kind !== "file") throw new DiskFault("EISDIR")
    return node
  }

  list(path: string, recursive: boolean = false): Array<{ name: string; kind: DiskNode["kind"] }> {
    this.folder(path)
    const real = this.resolve(path)
    return this.below(real)
      .filter(([child]) => recursive || parentOf(child) === real)
      .map(([child, { kind }]) => ({ name: child.slice(real === "/" ? 1 : real.length + 1), kind }))
  }

  create(path: string, kind: DiskNode["kind"], mode: number, target: string = ""): DiskNode {
    const real = this.resolve(path, false)
    if (this.nodes.has(real)) throw new DiskFault("EEXIST")
    this.folder(parentOf(real))
    const node = this.newNode(kind, mode, target)
    this.nodes.set(real, node)
    this.entriesChanged(real)
    return node
  }

  makeDirectories(path: string, mode: number): void {
    if (this.find(path)?.kind === "directory") return
    const real = this.resolve(path)
    if (!this.nodes.has(parentOf(real))) this.makeDirectories(parentOf(real), mode)
    this.create(real, "directory", mode)
  }

  /** Opens by the letters of `fs.open`: `r` needs the file, `w` empties it, `x` refuses one that exists. */
  open(path: string, flag: string, mode: number = 0o644): DiskNode {
    const isNew = flag.includes("x") || (!flag.startsWith("r") && this.find(path) === undefined)
    const node = isNew ? this.create(this.resolve(path, !flag.includes("x")), "file", mode) : this.file(path)
    if (flag.startsWith("w") && !isNew) this.truncate(node, 0)
    return node
  }

  truncate(node: DiskNode, length: number): void {
    this.write(node, length, new Uint8Array(), length)
  }

  /** Replaces the bytes, so that what was read earlier never changes. */
  write(node: DiskNode, at: number, data: Uint8Array, size = Math.max(node.bytes.length, at + data.length)): void {
    const bytes = new Uint8Array(size)
    bytes.set(node.bytes.subarray(0, size))
    bytes.set(data, at)
    node.bytes = bytes
    node.mtimeMs = this.now()
    this.nodes.forEach((other, path) => {
      if (other === node) this.notify(path)
    })
  }

  link(from: string, to: string): void {
    const node = this.file(from)
    this.create(to, "file", node.mode)
    this.nodes.set(this.resolve(to), node)
  }

  remove(path: string, recursive: boolean): void {
    const real = this.resolve(path, false)
    if (this.get(real, false).kind === "directory" && !recursive) throw new DiskFault("EISDIR")
    for (const [child] of this.below(real)) this.nodes.delete(child)
    this.nodes.delete(real)
    this.entriesChanged(real)
  }

  rename(from: string, to: string): void {
    const [source, target] = [this.resolve(from, false), this.resolve(to, false)]
    const moved = [[source, this.get(source, false)] as const, ...this.below(source)]
    if (source === target) return
    this.folder(parentOf(target))
    if (target.startsWith(`${source}/`)) throw new DiskFault("EINVAL")
    const [isFolder, replaced] = [this.get(source, false).kind === "directory", this.nodes.get(target)]
    if (replaced && isFolder !== (replaced.kind === "directory")) throw new DiskFault(isFolder ? "ENOTDIR" : "EISDIR")
    if (this.below(target).length > 0) throw new DiskFault("ENOTEMPTY")
    for (const [path] of moved) this.nodes.delete(path)
    for (const [path, node] of moved) this.nodes.set(target + path.slice(source.length), node)
    this.entriesChanged(source)
    this.entriesChanged(target)
  }

  /** Returns the function that ends the watch. A missing path isn't watched. */
  watch(path: string, onChange: () => void): () => void {
    const watcher = { path: this.resolve(path), onChange }
    if (this.nodes.has(watcher.path)) this.watchers.add(watcher)
    return () => void this.watchers.delete(watcher)
  }
}
