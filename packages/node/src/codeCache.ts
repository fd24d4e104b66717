import { readFileSync } from "node:fs"
import { createRequire, Module } from "node:module"
import { dirname } from "node:path"
import { fileURLToPath } from "node:url"
import { Script } from "node:vm"

/** A chunk, which is all ASCII, as the function that Node would make of it. */
export const scriptOf = (filename: string, cachedData?: Buffer): Script =>
  new Script(Module.wrap(readFileSync(filename, "latin1")), { filename, cachedData })

/** Where the build puts a chunk's compiled code. */
export const cacheOf = (filename: string): string => `${filename}.cache`

/** Built-in modules that are slow to load, and that libraries import for what most commands never do. */
const PUT_OFF = ["node:child_process", "node:crypto"]

const loadedAtFirstUse = (load: () => object): object =>
  new Proxy(
    {},
    {
      get: (_, key) => Reflect.get(load(), key),
      ownKeys: () => Reflect.ownKeys(load()),
      getOwnPropertyDescriptor: (_, key) => {
        const descriptor = Reflect.getOwnPropertyDescriptor(load(), key)
        return descriptor && { ...descriptor, configurable: true }
      },
    },
  )

/**
 * Loads the command line's chunks from code that was compiled when they were built: compiling them is a third of a
 * short command's time. Another version of V8 ignores the cache and compiles as usual.
 */
export const useCodeCache = (): void => {
  const folder = dirname(fileURLToPath(import.meta.url))
  const usual = createRequire(import.meta.url)
  const chunks = new Map<string, { exports: unknown }>()
  const load = (filename: string): unknown => {
    const known = chunks.get(filename)
    if (known !== undefined) return known.exports
    const module = { exports: {} }
    chunks.set(filename, module)
    scriptOf(filename, readFileSync(cacheOf(filename))).runInThisContext()(
      module.exports,
      requireInChunk,
      module,
      filename,
      folder,
    )
    return module.exports
  }
  // Chunks lie side by side and have a hash in their names, so they need none of Node's searching.
  const requireInChunk = Object.assign((id: string): unknown => {
    if (PUT_OFF.includes(id)) return loadedAtFirstUse(() => usual(id))
    return /^\.\/[^/]+-/.test(id) ? load(folder + id.slice(1)) : usual(id)
  }, usual)
  const loadScript = usual.extensions[".js"]
  usual.extensions[".js"] = (module, filename) =>
    dirname(filename) === folder ? void (module.exports = load(filename)) : loadScript(module, filename)
}
