import { statSync } from "node:fs"
import { basename } from "node:path"
import { pathToFileURL } from "node:url"
import { DATABASE_FOLDERS } from "@muster/core/agents/builtIn"
import type { DatabaseFolder } from "@muster/core/system/DatabaseFolder"
import type { DirectoryEntry, FileInfo } from "@muster/core/system/FileReader"
import type { Database } from "@muster/core/system/Sqlite"
import { openDatabase } from "./NodeSqlite.ts"

/** The files of a `DatabaseFolder`. Its methods throw where the database can't be read. */
export interface DatabaseFile {
  /** The real file that is written to when this one changes. */
  readonly log: string
  readonly stat: () => FileInfo | undefined
  /** Spares making the text. Its identity changes with the file, so that nobody reads on from its guessed size. */
  readonly estimate: () => FileInfo | undefined
  readonly bytes: () => Uint8Array | undefined
  readonly list: () => ReadonlyArray<DirectoryEntry>
}

/** The texts that were read last are kept, up to this much. */
const KEPT_BYTES = 32 * 2 ** 20
/** The agent holds its database for milliseconds at a time. */
const BUSY_MS = 2000

const connections = new Map<string, { readonly key: string; readonly database: Database }>()
const texts = new Map<string, { readonly version: string; readonly bytes: Uint8Array }>()

/** Read-only. Even so SQLite would make a log and its index beside a database at rest, unless told that it is one. */
const connect = (path: string): { readonly database: Database; readonly identity: string } => {
  const { dev, ino, size, mtimeMs } = statSync(path)
  const log = statSync(`${path}-wal`, { throwIfNoEntry: false })
  const identity = `${dev}:${ino}`
  const key = `${identity} ${log ? log.ino : `${size} ${mtimeMs}`}`
  const held = connections.get(path)
  if (held?.key === key) return { database: held.database, identity }
  connections.delete(path)
  held?.database.close()
  const database = openDatabase(`${pathToFileURL(path).href}?mode=ro${log ? "" : "&immutable=1"}`, BUSY_MS)
  connections.set(path, { key, database })
  return { database, identity }
}

const bytesOf = (folder: DatabaseFolder, path: string, name: string): Uint8Array | undefined => {
  const { database, identity } = connect(path)
  const [key, version] = [`${path}/${name}`, `${identity} ${folder.version(database, name)}`]
  const known = texts.get(key)
  if (known?.version === version) return known.bytes
  texts.delete(key)
  const text = folder.text(database, name)
  if (text === undefined) return undefined
  const bytes = new TextEncoder().encode(text)
  // A file of one row is made as fast as it is found.
  if (!name.endsWith(".jsonl")) return bytes
  let kept = [...texts.values()].reduce((sum, it) => sum + it.bytes.length, bytes.length)
  for (const [oldest, it] of texts) {
    if (kept > KEPT_BYTES && texts.delete(oldest)) kept -= it.bytes.length
  }
  texts.set(key, { version, bytes })
  return bytes
}

/** Undefined unless the path leads into a database that an agent keeps its history in. */
export const databaseFile = (whole: string): DatabaseFile | undefined => {
  const [, path = "", name = ""] = /^(.*\.db)\/(.+)$/s.exec(whole) ?? []
  const folder = DATABASE_FOLDERS.find((it) => it.name.test(basename(path)))
  if (folder === undefined) return undefined
  const bytes = (): Uint8Array | undefined => bytesOf(folder, path, name)
  const estimate = (): FileInfo | undefined => {
    const { database, identity } = connect(path)
    const found = folder.estimate(database, name)
    return found && { ...found, kind: "file", identity: `${identity}:${found.size}:${found.mtimeMs}` }
  }
  return {
    log: `${path}-wal`,
    estimate,
    bytes,
    stat: () => {
      const [rough, size] = [estimate(), bytes()?.length]
      return rough && size !== undefined ? { ...rough, size, identity: connect(path).identity } : undefined
    },
    list: () => folder.list(connect(path).database, name).map((name) => ({ name, kind: "file" })),
  }
}
