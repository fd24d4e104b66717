import { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { randomBytes } from "node:crypto"
import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"

export const tokenPath = (home: string): string => join(home, "token")

/** Linked into place whole, so that servers that start together agree on one token. */
const create = (path: string): void => {
  const draft = `${path}.${randomBytes(6).toString("hex")}`
  writeFileSync(draft, `${randomBytes(32).toString("hex")}\n`, { mode: 0o600, flag: "wx" })
  try {
    linkSync(draft, path)
  } catch (error) {
    if (!existsSync(path)) throw error
  } finally {
    rmSync(draft)
  }
}

/** The token that every HTTP server of this home asks for. It is made on first use, and only its owner can read it. */
export const loadToken = (home: string): Effect.Effect<string, FileError> => {
  const path = tokenPath(home)
  return Effect.try({
    try: () => {
      mkdirSync(home, { recursive: true, mode: 0o700 })
      if (!existsSync(path)) create(path)
      chmodSync(path, 0o600)
      return readFileSync(path, "utf8").trim()
    },
    catch: (error) => new FileError({ path, message: `Can't keep the token in ${path}: ${String(error)}` }),
  }).pipe(
    Effect.filterOrFail(
      (token) => /^[\w-]{16,}$/.test(token),
      () => new FileError({ path, message: `${path} holds no token. Delete it, and a new one is made.` }),
    ),
  )
}
