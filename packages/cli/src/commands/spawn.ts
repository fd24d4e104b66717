import { fullName, SpawnOptions, SpawnRequest, SpawnResult } from "@muster/contracts"
import { only } from "../only.ts"
import { remark, show, warnOf } from "../output/run.ts"
import { oneLine, shortPath } from "../output/text.ts"
import { conclude, replyText, type SendFlags } from "./send.ts"
import { textOrStdin, timeoutOf, withWorkers, workers } from "./withWorkers.ts"

const started = ({ worker, delivery }: SpawnResult): string => {
  const { agent, mode, cwd, worktree } = worker
  const branch = worktree ? `, on branch ${oneLine(worktree.branch)}` : ""
  const prompt =
    delivery === undefined ? "" : delivery === "recorded" ? " It has the prompt." : " The prompt is queued."
  return `Started ${oneLine(fullName(worker))} (${agent}, ${mode}) in ${shortPath(cwd)}${branch}.${prompt}`
}

export const spawn = withWorkers(function* (
  given: string | undefined,
  args: ReadonlyArray<string>,
  options: SendFlags & SpawnRequest,
) {
  const prompt = given === undefined ? undefined : yield* textOrStdin(given)
  const result = yield* workers.spawn(
    { ...only(SpawnRequest, options), prompt, args },
    { ...only(SpawnOptions, options), timeout: timeoutOf(options) },
  )
  yield* warnOf(result.warnings)
  const awaited = options.wait === true && prompt !== undefined
  if (awaited && !options.json) yield* remark(started({ ...result, delivery: undefined }))
  yield* show(options, SpawnResult, result, awaited ? replyText : started)
  if (awaited || result.delivery !== "recorded") yield* conclude(result)
})
