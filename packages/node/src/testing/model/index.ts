export { Gate } from "@muster/core/testing/script/Gate"
export {
  BACKGROUND_NOTICE,
  isReview,
  type ModelRequest,
  type RequestMatcher,
  taskOf,
} from "@muster/core/testing/script/request"
export { type ScriptedModel, startScriptedModel } from "./ScriptedModel.ts"
export {
  ask,
  callMcp,
  callTool,
  defaultReply,
  fail,
  hold,
  remark,
  say,
  saySlowly,
  shell,
  subagent,
  think,
  together,
  usageLimit,
} from "@muster/core/testing/script/steps"
export type { CallStep, Computed, ShellOptions, Step, ToolInput } from "@muster/core/testing/script/steps"
