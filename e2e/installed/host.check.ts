import { cpSync, existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { isBuiltin } from "node:module"
import { join } from "node:path"
import ts from "typescript"
import { expect, it, onTestFinished } from "vitest"
import { REPOSITORY } from "../support/index.ts"
import { startPostgres } from "../support/postgres.ts"
import { testSandbox } from "../support/suite.ts"
import { COMMANDS, HOST } from "./installs.ts"

const installed = join(HOST, "node_modules/agent-muster")
const tool = (name: string) => join(HOST, "node_modules/.bin", name)

cpSync(join(import.meta.dirname, "host"), join(HOST, "src"), { recursive: true })
const examples = join(REPOSITORY, "examples")
if (existsSync(examples)) cpSync(examples, join(HOST, "src/examples"), { recursive: true })
const sources = existsSync(examples) ? readdirSync(examples).filter((file) => file.endsWith(".ts")) : []

const compilerOptions = {
  module: "nodenext",
  target: "es2023",
  strict: true,
  skipLibCheck: true,
  rewriteRelativeImportExtensions: true,
  types: ["node"],
  rootDir: "src",
  outDir: "out",
}
writeFileSync(join(HOST, "tsconfig.json"), JSON.stringify({ compilerOptions, include: ["src"] }))

it("the library and its declarations import only what an install provides", () => {
  const { dependencies, peerDependencies } = JSON.parse(readFileSync(join(installed, "package.json"), "utf8"))
  const provided = Object.keys({ ...dependencies, ...peerDependencies })
  const imports = readdirSync(join(installed, "dist/lib"))
    .flatMap((file) => ts.preProcessFile(readFileSync(join(installed, "dist/lib", file), "utf8")).importedFiles)
    .map(({ fileName }) => fileName)
  expect(imports).toContain("effect")
  const isProvided = (id: string) => provided.some((name) => `${id}/`.startsWith(`${name}/`))
  expect(imports.filter((id) => !id.startsWith(".") && !isBuiltin(id) && !isProvided(id))).toEqual([])
})

it("the host has one copy of effect, and the library holds none of its own", () => {
  const { packages } = JSON.parse(readFileSync(join(HOST, "package-lock.json"), "utf8"))
  expect(Object.keys(packages).filter((path) => path.endsWith("node_modules/effect"))).toEqual(["node_modules/effect"])
  for (const file of readdirSync(join(installed, "dist/lib"))) {
    expect(readFileSync(join(installed, "dist/lib", file), "utf8")).not.toContain("//#region node_modules/effect/")
  }
})

it("a nodenext host and the examples compile", async () => {
  const box = await testSandbox()
  expect(await box.with({ cwd: HOST }).run(tool("tsc"))).toMatchObject({ code: 0, stdout: "" })
})

it("the host runs a headless worker through the package's own runner", async () => {
  const box = await testSandbox({ muster: COMMANDS["a tarball, in a project"] })
  expect(await box.run("node", join(HOST, "out/main.js"))).toMatchObject({
    code: 0,
    stdout: "Reply to: hello\nunknown workers fail with the contracts' class: true\n",
    stderr: "",
  })
})

it("the host keeps a backlog in PostgreSQL, with no driver of its own", async () => {
  const [box, postgres] = [await testSandbox(), await startPostgres()]
  onTestFinished(postgres.dispose)
  const url = postgres.database()
  await box.git("clone", "--bare", ".", "../origin.git")
  await box.git("remote", "add", "origin", join(box.home, "origin.git"))
  expect(await box.run("node", join(HOST, "out/backlog.js"), url)).toMatchObject({
    code: 0,
    stdout: "prices queued\n",
    stderr: "",
  })
  expect(postgres.query(url, "SELECT count(*) FROM muster_tasks")).toBe("1")
})

it.each(sources)("examples/%s runs", async (source) => {
  const box = await testSandbox({ muster: COMMANDS["a tarball, in a project"] })
  const { code, stdout, stderr } = source.endsWith(".test.ts")
    ? await box.with({ cwd: HOST }).run(tool("vitest"), "run", "--testTimeout=60000", `src/examples/${source}`)
    : await box.run("node", join(HOST, "out/examples", source.replace(/ts$/, "js")))
  expect(code, stdout + stderr).toBe(0)
  expect(stdout).not.toBe("")
})
