// A tour of muster with the real agents, in a scratch home and against a scripted model, so it needs no key.
import { eventually, Gate, hold, inSandbox, remark, type Sandbox, say, shell, succeeded } from "../e2e/support/index.ts"
import { folderOf } from "../e2e/support/sandbox.ts"
import { runNight } from "./demo/backlog.ts"
import { serveFleet } from "./demo/serve.ts"
import { heading, show } from "./demo/show.ts"

async function findEarlierSessions(box: Sandbox): Promise<void> {
  const blog = await box.repository("blog")
  const earlier = await Promise.all([
    box.run("claude", "-p", "Why is the checkout page slow?"),
    box.run("codex", "exec", "Upgrade the payment library"),
    box.with({ cwd: blog }).run("claude", "-p", "Proofread the launch post"),
  ])
  earlier.forEach(succeeded)

  heading("Find the projects and sessions on this machine")
  await show(box, ["muster", "scan"])
  await show(box, ["muster", "sessions"])
}

async function startWorkers(box: Sandbox): Promise<void> {
  box.model.on("What is in this repository?", [shell("ls"), say("Prices, discounts and a total, each with a test.")])
  box.model.on("Plan the tests", [say("Three cases: an empty cart, one item, and a discount.")])

  heading("Start both agents, each in a worktree of its own, and talk to them")
  await show(box, ["muster", "spawn", "--name", "cart", "--agent", "claude"])
  await show(box, ["muster", "spawn", "--name", "tests", "--agent", "codex"])
  await show(box, ["muster", "send", "cart", "What is in this repository?", "--wait"])
  await show(box, ["muster", "send", "tests", "Plan the tests for the cart", "--wait"])
  await show(box, ["muster", "ls"])
}

async function approveRequest(box: Sandbox): Promise<void> {
  box.model.on("Start the cart", [
    shell("echo 'export const cart = []' > cart.js", { approval: true }),
    say("Added cart.js."),
  ])

  heading("See who needs you, and answer")
  await show(box, ["muster", "send", "cart", "Start the cart module", "--wait"], 3)
  await show(box, ["muster", "ls"])
  await show(box, ["muster", "approve", "cart"])
  await show(box, ["muster", "wait", "cart"])
  await show(box, ["muster", "diff", "cart"])
}

async function crashAndRecover(box: Sandbox): Promise<void> {
  const midTurn = new Gate()
  box.model.on("Add gift cards", [remark("Working on gift cards."), hold(midTurn)])
  // The answer comes from the history that the agent sends, so it shows what the agent really remembers.
  box.model.on("What did I ask first?", [say(({ history }) => `You first asked: "${history[0]}"`)])

  heading("Crash in the middle of a turn, and recover")
  await show(box, ["muster", "send", "cart", "Add gift cards"])
  await midTurn.reached
  await show(box, ["tmux", "kill-server"])
  await eventually(() => box.processes().length === 0)
  await show(box, ["muster", "ls"])
  await show(box, ["muster", "resume", "--all"])
  await show(box, ["muster", "send", "cart", "What did I ask first?", "--wait"])
}

async function closeWorkers(box: Sandbox): Promise<void> {
  heading("Close them. Work that isn't committed is kept")
  await show(box, ["muster", "close", "cart", "tests"])
}

await inSandbox(async (box) => {
  console.log(`The agents are real, the model is scripted, and everything happens in ${box.root}.`)
  if (process.argv.includes("--serve")) return serveFleet(box)
  await runNight(box)
  if (!process.argv.includes("--tour"))
    return console.log("\n`npm run demo -- --tour` goes on with workers that you steer.")
  await findEarlierSessions(box)
  await startWorkers(box)
  if (folderOf("tmux") === undefined) {
    console.log("\ntmux isn't installed, so these workers are headless. Install it to see a dialog and a recovery too.")
  } else {
    await approveRequest(box)
    await crashAndRecover(box)
  }
  await closeWorkers(box)
})
