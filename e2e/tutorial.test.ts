import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { callTool, say } from "./support/index.ts"
import { describeWithTmux, testSandbox } from "./support/suite.ts"

const page = readFileSync(join(import.meta.dirname, "../docs/tutorial.md"), "utf8")

const readme = readFileSync(join(import.meta.dirname, "../README.md"), "utf8")

test("the README's first backlog merges with nobody there to answer", async () => {
  const box = await testSandbox({ trust: false })
  box.model.on(/^(Add prices|Show the total)/, ({ prompt }) => [
    callTool("Write", { file_path: `${prompt.split(" ")[0]}.js`, content: "export {}\n" }),
    say("Written.\nCOMPLETED"),
  ])
  box.write("package.json", '{ "scripts": { "test": "node --test" } }')
  await box.git("add", ".")
  await box.git("commit", "-m", "Add a check")
  box.write("PLAN.md", "1. Add prices\n2. Show the total\n")
  const commands = /^cd ~\/shop.*?(?=^```)/ms.exec(readme)![0].replace("muster init", "$& --yes")
  expect(await box.with({ cwd: box.home }).run("bash", "-ec", commands)).toMatchObject({ code: 0 })
  expect(await box.git("ls-files")).toBe("Add.js\nREADME.md\nShow.js\npackage.json")
})

describeWithTmux("the tutorial", () => {
  test("ends with a merged backlog when its commands are run as they stand", async () => {
    const box = await testSandbox({ trust: false })
    box.model.on(/^Write \w+\.js/, ({ prompt }) => [
      callTool("Write", { file_path: /\w+\.js/.exec(prompt)![0], content: "export {}\n" }),
      say("Written.\nCOMPLETED"),
    ])
    const codes = []
    for (const [, block] of page.matchAll(/^```sh\n(.*?)^```/gms)) {
      const cwd = codes.length === 0 ? box.home : `${box.home}/muster-tutorial`
      const { code, stderr } = await box.with({ cwd }).run("bash", "-ec", block!)
      codes.push(code === 0 || code === 3 ? code : stderr)
    }
    expect(codes).toEqual([0, 0, 0, 3, 0, 0])
    const written = readdirSync(`${box.home}/muster-tutorial`).filter((name) => name.endsWith(".js"))
    expect(written).toEqual(["farewell.js", "greet.js", "main.js", "shout.js"])
    expect((await box.muster("ls", "--json")).json.workers).toEqual([])
  })
})
