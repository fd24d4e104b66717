// The bare loops that reading history is measured against: `node baselines.cjs heads|parse PATH…`.
const fs = process.getBuiltinModule("node:fs")
const buffer = Buffer.allocUnsafe(32 * 2 ** 20)

const loops = {
  /** Stats the file and reads its first 8 KiB. */
  heads(path, file) {
    fs.statSync(path)
    fs.readSync(file, buffer, 0, 8192, 0)
  },
  /** Parses each line. */
  parse(_, file) {
    for (let offset = 0, length = 2 ** 20; ;) {
      const chunk = buffer.subarray(0, fs.readSync(file, buffer, 0, length, offset))
      let start = 0
      for (let end; (end = chunk.indexOf(10, start)) !== -1; start = end + 1)
        JSON.parse(chunk.toString("utf8", start, end))
      if (chunk.length < length) return
      if (start === 0) length *= 2
      offset += start
    }
  },
}

function walk(path, loop) {
  if (!path.endsWith(".jsonl")) return fs.readdirSync(path).forEach((name) => walk(`${path}/${name}`, loop))
  const file = fs.openSync(path, "r")
  loop(path, file)
  fs.closeSync(file)
}

const [name, ...paths] = process.argv.slice(2)
for (const path of paths) walk(path, loops[name])
