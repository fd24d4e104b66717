import { readFileSync } from "node:fs"
import { createRequire, Module } from "node:module"
import { dirname } from "node:path"
import { fileURLToPath } from "node:url"
import { Script } from "node:vm"

/** A CommonJS file as the function that Node would make of it. */
export const scriptOf = (filename: string, cachedData?: Buffer): Script =>
  new Script(Module.wrap(readFileSync(filename, "utf8")), { filename, cachedData })

/** Where the build puts a chunk's compiled code. */
export const cacheOf = (filename: string): string => `${filename}.cache`

/**
 * Loads the command line's chunks from code that was compiled when they were built: compiling them is a third of a
 * short command's time. Another version of V8 ignores the cache and compiles as usual.
 */
export const useCodeCache = (): void => {
  const folder = dirname(fileURLToPath(import.meta.url))
  const { extensions } = createRequire(import.meta.url)
  const usual = extensions[".js"]
  extensions[".js"] = (module, filename) =>
    dirname(filename) === folder
      ? scriptOf(filename, readFileSync(cacheOf(filename))).runInThisContext()(
          module.exports,
          createRequire(filename),
          module,
          filename,
          folder,
        )
      : usual(module, filename)
}
