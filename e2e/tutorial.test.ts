import { readdirSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { callTool, say } from "./support/index.ts"
import { describeWithTmux, testSandbox } from "./support/suite.ts"

const page = readFileSync(join(import.meta.dirname, "../docs/tutorial.md"), "utf8")

describeWithTmux("the tutorial", () => {
  test("ends with a merged backlog when its commands are run as they stand", async () => {
    const box = await testSandbox({ trust: false })
    box.model.on(/^Write \w+\.js/, ({ prompt }) => [
      callTool("Write", { file_path: /\w+\.js/.exec(prompt)![0], content: "export {}\n" }),
      say("Written."),
    ])
    const codes = []
    for (const [, block] of page.matchAll(/^```sh\n(.*?)^```/gms)) {
      const cwd = codes.length === 0 ? box.home : `${box.home}/muster-tutorial`
      const { code, stderr } = await box.with({ cwd }).run("bash", "-ec", block!)
      codes.push(code === 0 || code === 3 ? code : stderr)
    }
    expect(codes).toEqual([0, 3, 0, 0, 0, 0])
    const written = readdirSync(`${box.home}/muster-tutorial`).filter((name) => name.endsWith(".js"))
    expect(written).toEqual(["farewell.js", "greet.js", "main.js", "shout.js"])
    expect((await box.muster("ls", "--json")).json.workers).toEqual([])
  })
})
