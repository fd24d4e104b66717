// A fleet with something in every state, for the dashboard's demo. The agents are real, and only their model is scripted.
import { join } from "node:path"
import { setTimeout as pause } from "node:timers/promises"
import {
  ask,
  callTool,
  fail,
  Gate,
  hold,
  remark,
  REPOSITORY,
  type Sandbox,
  say,
  shell,
  type Step,
  succeeded,
  think,
} from "../../e2e/support/index.ts"
import { task } from "../../e2e/support/swarms.ts"

const CART = `export function total(items) {
  let sum = 0
  for (const item of items) sum += item.price * item.quantity
  return sum
}
`

const ROUNDING = `Totals were summed as floats, so \`0.1 + 0.2\` left some carts **one cent off**. They are now summed in cents:

\`\`\`js
const cents = (price) => Math.round(price * 100)
total([{ price: 0.1, quantity: 1 }, { price: 0.2, quantity: 1 }]) // 0.3
\`\`\`

| Cart | Before | After |
| --- | --- | --- |
| 0.10 + 0.20 | 0.30000000000000004 | 0.3 |
| 3 × 19.99 | 59.96999999999999 | 59.97 |`

/** A turn that goes on until somebody interrupts it. */
const forever = (): Step => hold(new Gate())

async function spawn(
  box: Sandbox,
  name: string,
  prompt: string,
  steps: Array<Step>,
  ...args: Array<string>
): Promise<void> {
  box.model.on(prompt, steps)
  const result = await box.muster("spawn", prompt, "--name", name, "--trust", ...args)
  // Exit 3 says that it needs a person already, as some of these should.
  if (result.code !== 3) succeeded(result)
}

async function startShop(box: Sandbox): Promise<void> {
  box.write("cart.js", CART)
  await box.git("add", ".")
  await box.git("commit", "-m", "Add the cart")

  const file_path = join(box.project, ".worktrees/rounding/cart.js")
  const fix = [
    think("A cent off suggests floating point. I'll read how the total is summed."),
    remark("I'll start with how the total is computed."),
    callTool("Read", { file_path }),
    shell("grep -rn total --include=*.js ."),
    callTool("Edit", {
      file_path,
      old_string: "sum += item.price * item.quantity\n  return sum",
      new_string: "sum += Math.round(item.price * 100) * item.quantity\n  return sum / 100",
    }),
    say(ROUNDING),
  ]
  await spawn(
    box,
    "rounding",
    "Some cart totals are one cent off. Find out why, and fix it.",
    fix,
    "--",
    "--permission-mode",
    "acceptEdits",
  )
  await spawn(box, "migration", "Add a currency column to the orders table", [
    remark("Existing orders are all in euros, so the column can have a default."),
    shell("echo \"ALTER TABLE orders ADD currency text DEFAULT 'EUR';\" > 0042_currency.sql", { approval: true }),
    say("Added `0042_currency.sql`."),
  ])
  const checkout = [
    remark("Writing tests for expired coupons and empty carts."),
    shell("grep -n total cart.js"),
    forever(),
  ]
  await spawn(box, "checkout-tests", "Cover the checkout with tests", checkout, "--agent", "codex")
}

async function startBlog(box: Sandbox): Promise<void> {
  const dir = await box.repository("blog")
  const question = ask("Should the feed carry whole posts or summaries?", ["Whole posts", "Summaries"])
  await spawn(
    box,
    "feed",
    "Add an RSS feed",
    [question, say("The feed is at `/feed.xml`.")],
    "--dir",
    dir,
    "--no-worktree",
  )
  const overloaded = fail(529, "Overloaded")
  await spawn(box, "images", "Compress the header images", [overloaded], "--dir", dir, "--headless", "--no-worktree")

  box.model.on("Proofread the launch post", [say("Two typos, and the pricing link points at staging.")])
  succeeded(await box.with({ cwd: dir }).run("claude", "-p", "Proofread the launch post"))
}

async function startSwarm(box: Sandbox): Promise<void> {
  const dir = await box.repository("api")
  const deepest = new Gate()
  box.model.on("Rate-limit the public API", [
    remark("Splitting this into the limiter and its tests."),
    task("developer", "Write a token bucket"),
  ])
  box.model.on("Write a token bucket", [
    remark("The limiter allows 100 requests a minute per key."),
    task("tester", "Test the limiter"),
  ])
  box.model.on("Test the limiter", [remark("Checking bursts at the edge of the window."), shell("ls"), hold(deepest)])
  const file = join(REPOSITORY, "examples/swarms/feature.yml")
  const run = box.startMuster("swarm", file, "--root-dir", dir, "-p", "Rate-limit the public API")
  await Promise.race([deepest.reached, run.exited.then(succeeded)])
}

export async function startFleet(box: Sandbox): Promise<void> {
  box.model.on("Why is the checkout page slow?", [say("It loads each product with a query of its own.")])
  succeeded(await box.run("codex", "exec", "Why is the checkout page slow?"))
  await startShop(box)
  await startBlog(box)
  await startSwarm(box)
}

const CHORES = [
  ["Add a test for an empty cart", "Added it: an empty cart costs `0`."],
  ["Check that refunds round the same way", "Refunds call `total()`, so they do."],
  ["Note the fix in the changelog", "Noted under **Fixed**."],
] as const

const CHORE_EVERY_MS = 20_000
const CHORE_TAKES_MS = 8000

/** Gives one worker a short turn now and then, for as long as the server runs. */
export async function keepLively(box: Sandbox, serverExited: Promise<unknown>): Promise<void> {
  const lasts = (ms: number): Promise<boolean> => Promise.race([pause(ms, true), serverExited.then(() => false)])
  for (;;) {
    for (const [prompt, answer] of CHORES) {
      if (!(await lasts(CHORE_EVERY_MS))) return
      const gate = new Gate()
      box.model.on(prompt, [shell("git status --short"), hold(gate), say(answer)])
      // It is refused if the visitor has closed the worker, which is theirs to do.
      await box.muster("send", "rounding", prompt)
      setTimeout(() => gate.release(), CHORE_TAKES_MS)
    }
  }
}
