// Copies the docs' TypeScript samples to doc-samples/, where the type checker finds them.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { basename } from "node:path"

rmSync("doc-samples", { recursive: true, force: true })
mkdirSync("doc-samples")
for (const page of [
  "README.md",
  ...readdirSync("docs")
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
]) {
  const text = readFileSync(page, "utf8")
  for (const { index, 1: code } of text.matchAll(/^```ts\n(.*?)^```/gms)) {
    writeFileSync(
      `doc-samples/${basename(page)}.line-${text.slice(0, index).split("\n").length}.ts`,
      `${code}export {}\n`,
    )
  }
}
