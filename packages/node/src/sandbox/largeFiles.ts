import { createHash } from "node:crypto"
import * as fs from "node:fs"
import { dirname } from "node:path"
import { withPlainFile } from "./files.ts"

/** Git LFS names each object by its SHA-256, as `ab/cd/abcd…`. The real store only gains, and only what its name says. */

const namesIn = (folder: string, pattern: RegExp): ReadonlyArray<string> =>
  fs.lstatSync(folder, { throwIfNoEntry: false })?.isDirectory()
    ? fs.readdirSync(folder).filter((name) => pattern.test(name))
    : []

const take = (from: string, to: string, id: string): void =>
  withPlainFile(from, (file) => {
    fs.mkdirSync(dirname(to), { recursive: true })
    const [draft, hash, chunk] = [`${to}.${process.pid}.tmp`, createHash("sha256"), Buffer.alloc(2 ** 20)]
    fs.writeFileSync(draft, "")
    for (let size; (size = fs.readSync(file, chunk)) > 0;) {
      hash.update(chunk.subarray(0, size))
      fs.appendFileSync(draft, chunk.subarray(0, size))
    }
    if (hash.digest("hex") === id) fs.renameSync(draft, to)
    else fs.rmSync(draft)
  })

export const takeLargeFiles = (copy: string, store: string): void => {
  const folders = namesIn(copy, /^\w\w$/).flatMap((top) =>
    namesIn(`${copy}/${top}`, /^\w\w$/).map((it) => `${top}/${it}`),
  )
  for (const folder of folders)
    for (const id of namesIn(`${copy}/${folder}`, /^[\da-f]{64}$/)) {
      const to = `${store}/${id.slice(0, 2)}/${id.slice(2, 4)}/${id}`
      if (!fs.existsSync(to)) take(`${copy}/${folder}/${id}`, to, id)
    }
}
