import { FileError } from "@muster/contracts"
import { Effect } from "effect"
import { readdirSync, readFileSync } from "node:fs"
import type { RequestListener } from "node:http"
import { extname, join } from "node:path"

const TYPES: Readonly<Record<string, string>> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
}

const readFiles = (folder: string): ReadonlyMap<string, { type: string; body: Buffer }> =>
  new Map(
    readdirSync(folder, { recursive: true, encoding: "utf8" }).flatMap((name) => {
      const type = TYPES[extname(name)]
      return type === undefined ? [] : [[`/${name}`, { type, body: readFileSync(join(folder, name)) }]]
    }),
  )

/** Serves the built page from memory, so that no request ever names a file. Each view's address gives the page. */
export const pageHandler = (folder: string): Effect.Effect<RequestListener, FileError> =>
  Effect.try({
    try: () => readFiles(folder),
    catch: (error) =>
      new FileError({
        path: folder,
        message: `Can't read the dashboard's page (${String(error)}). Install muster again.`,
      }),
  }).pipe(
    Effect.map((files) => ({ url = "", method }, response) => {
      const hashed = url.startsWith("/assets/")
      const file = files.get(url) ?? (hashed ? undefined : files.get("/index.html"))
      if (method !== "GET" && method !== "HEAD") return void response.writeHead(405, { allow: "GET, HEAD" }).end()
      if (file === undefined) return void response.writeHead(404).end()
      if (hashed) response.setHeader("cache-control", "max-age=31536000, immutable")
      response.writeHead(200, { "content-type": file.type }).end(file.body)
    }),
  )
