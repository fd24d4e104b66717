import { explain, Proposal, Trial } from "@muster/contracts"
import { Host, Init } from "@muster/core"
import { layerLocalControl } from "@muster/node/control"
import { layerGitInit } from "@muster/node/init"
import { Effect, Layer, Schema } from "effect"
import { createInterface } from "node:readline"
import { isatty } from "node:tty"
import { commandOn, EXIT, exitWith, type OutputOptions, print, remark, show } from "../output/run.ts"
import { oneLine, safe, shortPath } from "../output/text.ts"

const withInit = commandOn(Layer.provideMerge(layerGitInit, layerLocalControl()))

const Outcome = Schema.Struct({ ...Proposal.omit("isNew").fields, trial: Trial, saved: Schema.Boolean })

const proposalText = ({ repo, setup, check, include, sandbox }: Proposal): string =>
  [
    `For ${shortPath(repo)}:`,
    `  Set-up   ${oneLine(setup ?? "none")}`,
    `  Check    ${oneLine(check ?? "none")}`,
    `  Copies   ${include.length === 0 ? "no ignored file" : `${oneLine(include.join(", "), 200)}, which agents can then read`}`,
    `  Sandbox  ${sandbox ? "on" : "off"}`,
  ].join("\n")

/** The end of the input, and Ctrl-C, are a no. */
const confirm = (question: string, isUsual: boolean): Effect.Effect<boolean> =>
  Effect.async((resume) => {
    const terminal = createInterface({ input: process.stdin, output: process.stderr })
    let isAccepted = false
    terminal.once("close", () => resume(Effect.succeed(isAccepted)))
    terminal.question(`${question} ${isUsual ? "[Y/n]" : "[y/N]"} `, (answer) => {
      isAccepted = answer.trim() === "" ? isUsual : /^y(es)?$/i.test(answer.trim())
      terminal.close()
    })
    return Effect.sync(() => terminal.close())
  })

export const init = withInit(function* (options: OutputOptions & { readonly yes?: boolean }) {
  const [service, { cwd }] = [yield* Init, yield* Host]
  const say = options.json ? remark : print
  const proposal = yield* service.propose(cwd)
  yield* say(proposalText(proposal))
  const trial = yield* service.trial(cwd, proposal, (step, text) => (step === "output" ? Effect.void : remark(text)))
  yield* say(safe([trial.output, explain(trial)].filter(Boolean).join("\n")))

  const { isNew } = proposal
  const canAsk = isatty(0) && isatty(2)
  const saved = isNew && (options.yes === true || (canAsk && (yield* confirm("Save this?", trial.passed))))
  if (saved) yield* service.save(proposal)
  if (isNew) yield* say(saved ? "Saved." : "Nothing was saved. `muster init --yes` saves it.")
  yield* show(options, Outcome, { ...proposal, trial, saved }, () => "")
  if (!trial.passed) yield* exitWith(EXIT.failed)
})
