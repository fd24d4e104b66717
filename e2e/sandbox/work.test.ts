import { once } from "node:events"
import { existsSync, readFileSync, symlinkSync } from "node:fs"
import { createServer } from "node:http"
import type { AddressInfo } from "node:net"
import { dirname } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { eventually, REPOSITORY, say, scripted, shell, succeeded } from "../support/index.ts"
import { sharedSandbox } from "../support/suite.ts"

const box = await sharedSandbox({
  config: { tasks: { reviewer: "none" }, agents: { toy: { acp: `node ${REPOSITORY}/e2e/fixtures/acpAgent.mjs` } } },
})
const codex = async (name: string, command: string) => {
  const prompt = scripted(
    box,
    shell(command),
    say(({ toolResults }) => toolResults.join()),
  )
  return succeeded(
    await box.muster("spawn", prompt, "--agent", "codex", "--name", name, "--sandbox", "--wait", "--json"),
  ).json
}

test("a task installs from a registry, serves on its port and reaches a database, and hears what it is refused", async () => {
  box.write(`${box.home}/gear/package.json`, '{"name":"gear","version":"1.0.0"}')
  await box.run("tar", "-czf", `${box.home}/gear.tgz`, "-C", box.home, "gear")
  const server = createServer(({ url }, response) =>
    response.end(url?.endsWith(".tgz") ? readFileSync(`${box.home}/gear.tgz`) : "rows"),
  )
  onTestFinished(() => void server.close())
  await once(server.listen(0, "127.0.0.1"), "listening")
  const { port } = server.address() as AddressInfo
  const root = { name: "shop", dependencies: { gear: "1.0.0" }, scripts: { test: "node test.mjs" } }
  const gear = { version: "1.0.0", resolved: `http://localhost:${port}/gear.tgz` }
  box.write("package.json", JSON.stringify(root))
  box.write(
    "package-lock.json",
    JSON.stringify({ lockfileVersion: 3, packages: { "": root, "node_modules/gear": gear } }),
  )
  box.write(".gitignore", "node_modules\n")
  box.write(
    "test.mjs",
    `import { createServer } from "node:http"
     import { existsSync } from "node:fs"
     const text = async (port) => (await fetch("http://127.0.0.1:" + port)).text()
     createServer((_, response) => response.end("own")).listen(process.env.MUSTER_PORT, async () => {
       console.log("saw", await text(process.env.MUSTER_PORT), await text(${port}), existsSync("node_modules/gear"))
       process.exit()
     })`,
  )
  await box.git("add", ".")
  await box.git("commit", "-m", "Add a test")
  const withNpm = box.with({
    env: { PATH: `${box.env.PATH}:${dirname(process.execPath)}`, npm_config_update_notifier: "false" },
  })
  succeeded(await box.muster("config", "set", "worktrees.setup", "npm ci --no-audit"))
  succeeded(await box.muster("config", "set", "sandbox.hosts", `localhost:${port}`))

  const ask = `node -e 'require("http").get(process.env.HTTP_PROXY, { path: "http://shop.invalid/" }, (it) => it.pipe(process.stdout))'`
  const prompt = scripted(box, shell(`echo a >a.txt; npm test; ${ask}`))
  succeeded(
    await box.muster(
      "task",
      "add",
      prompt,
      "--name",
      "a",
      "--auto-merge",
      "--check",
      "npm test",
      "--agent",
      "codex",
      "--",
      "--sandbox",
      "workspace-write",
    ),
  )
  const { stdout } = succeeded(await withNpm.muster("task", "run"))
  const heard = box.model.requests.flatMap(({ toolResults }) => toolResults).join()
  expect(heard).toContain("saw own rows true")
  expect(heard).toContain("muster's sandbox refused the host shop.invalid")
  expect(stdout).toContain(`muster config set sandbox.hosts shop.invalid --add --repo ${box.project}`)
  expect((await box.muster("task", "show", "a")).stdout).toMatch(/Sandbox +on/)
  succeeded(await box.muster("config", "unset", "worktrees.setup"))
})

test("everyday git works, commits are signed outside, and only the worker's own branch moves", async () => {
  const key = box.write(`${box.home}/.ssh/config`, "").replace(/config$/, "signing")
  succeeded(await box.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
  const signing = { "gpg.format": "ssh", "user.signingkey": key, "commit.gpgsign": "true" }
  for (const setting of Object.entries(signing)) await box.git("config", ...setting)
  const steps = [
    ...["echo x >>README.md", "git diff --stat", "git stash", "git stash pop", "git restore README.md", "git log -1"],
    ...["git mv README.md READ.md", "git commit -m Move", "git switch -c other", "echo b >b.txt", "git add b.txt"],
    ...["git commit -m Add", "git tag v1", "echo c >c.txt", "git add c.txt", "echo all-went-well"],
  ]
  const { worker, reply } = await codex("git", steps.join(" && "))
  await box.git("config", "commit.gpgsign", "false")
  expect(reply.text).toContain("all-went-well")
  expect(await box.git("log", "--format=%s", "main..git")).toBe("Add\nMove")
  for (const commit of ["git", "git~"]) expect(await box.git("cat-file", "commit", commit)).toContain("gpgsig")
  expect(await box.git("for-each-ref", "--format=%(refname:short)")).toBe("git\nmain")
  expect(await box.with({ cwd: worker.cwd }).git("status", "--short", "--branch")).toBe("## git\nA  c.txt")
  await box.git("fsck")
})

test("a stash outlasts its turn, and a look at another branch loses no commit", async () => {
  const first = ["echo m >m.txt", "git add m.txt", "git commit -m Mine", "echo b >b.txt", "git stash -u -m Aside"]
  await codex("aside", [...first, "git switch -c baseline main"].join(" && "))
  succeeded(await box.muster("send", "aside", scripted(box, shell("git switch -c again")), "--wait"))
  expect([await box.git("log", "--format=%s", "main..aside"), await box.git("stash", "list")]).toEqual(["Mine", ""])
  const back = shell("git switch aside && git stash pop && git add b.txt && git commit -m Back")
  succeeded(await box.muster("send", "aside", scripted(box, back), "--wait"))
  expect(await box.git("diff", "--name-only", "main", "aside")).toBe("b.txt\nm.txt")
})

test("Git LFS reads the person's store, and can only add to it", async () => {
  await box.git("lfs", "install", "--local", "--skip-repo")
  await box.git("lfs", "track", "*.bin")
  box.write("old.bin", "old\n")
  await box.git("add", ".")
  await box.git("commit", "-m", "Add a large file")
  const store = `"$(git rev-parse --git-common-dir)"/lfs`
  const { reply } = await codex(
    "large",
    `mv ${store}/objects old.bin /tmp; git restore old.bin; echo saw-$(cat old.bin); echo new >new.bin; git add .; git commit -m New`,
  )
  expect(reply.text).toContain("saw-old")
  expect(await box.git("cat-file", "--filters", "large:old.bin")).toBe("old")
  expect(await box.git("cat-file", "--filters", "large:new.bin")).toBe("new")
  await box.git("rm", "-q", ".gitattributes", "old.bin")
  await box.git("commit", "-m", "Do without")
})

test("a tool can make a folder of its own in the home, which is gone afterwards", async () => {
  symlinkSync(box.write(`${box.home}/notes/today`, "mine\n"), `${box.home}/.today`)
  const { reply } = await codex("tool", "mkdir ~/.tool && cp ~/.today ~/.tool && cat ~/.tool/.today; echo x >~/.today")
  expect(reply.text).toMatch(/mine\n.*Read-only file system/s)
  expect([existsSync(`${box.home}/.tool`), readFileSync(`${box.home}/.today`, "utf8")]).toEqual([false, "mine\n"])
})

test("a login that the agent refreshes is kept, and one that it extends is not", async () => {
  const login = box.write(`${box.home}/.codex/auth.json`, '{"OPENAI_API_KEY":"old"}')
  await codex(
    "refresh",
    `cd ~/.codex; echo '{"OPENAI_API_KEY":"new"}' >draft; mv draft auth.json; echo bad >>config.toml`,
  )
  await codex("extend", `echo '{"OPENAI_API_KEY":"new","server":{}}' >~/.codex/auth.json`)
  expect(JSON.parse(readFileSync(login, "utf8"))).toEqual({ OPENAI_API_KEY: "new" })
  expect(readFileSync(`${box.home}/.codex/config.toml`, "utf8")).not.toContain("bad")
})

test("any ACP agent is contained, and closing it leaves no process", async () => {
  const before = box.processes()
  const { json } = await box.muster(
    "spawn",
    "write toy.txt",
    "--agent",
    "toy",
    "--name",
    "toy",
    "--sandbox",
    "--wait",
    "--json",
  )
  expect(existsSync(`${json.worker.cwd}/toy.txt`)).toBe(true)
  expect((await box.muster("send", "toy", `write ${box.project}/out.txt`, "--wait")).stderr).toContain("EROFS")
  await box.muster("close", "toy", "--discard")
  await eventually(() => expect(box.processes().filter((pid) => !before.includes(pid))).toEqual([]))
})

test("without bubblewrap, doctor and a run say what to install, and nothing starts", async () => {
  const git = (await box.run("sh", "-c", "command -v git")).stdout.trim()
  await box.run("ln", "-s", git, box.bin)
  const bare = box.with({ env: { PATH: box.bin } })
  succeeded(await box.muster("task", "add", "Wait", "--name", "stuck"))
  for (const { code, stdout, stderr } of [await bare.muster("task", "run"), await bare.muster("doctor")]) {
    expect(code).not.toBe(0)
    expect(stdout + stderr).toContain("apt install bubblewrap")
  }
  expect((await box.muster("task", "show", "stuck", "--json")).stdout).toContain('"queued"')
})
