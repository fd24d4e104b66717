export { Gate } from "./Gate.ts"
export { BACKGROUND_NOTICE, type ModelRequest } from "./request.ts"
export { type RequestMatcher, type ScriptedModel, startScriptedModel } from "./ScriptedModel.ts"
export {
  ask,
  callMcp,
  callTool,
  defaultReply,
  fail,
  hold,
  remark,
  say,
  shell,
  subagent,
  think,
  together,
  usageLimit,
} from "./steps.ts"
export type { CallStep, Computed, ShellOptions, Step, ToolInput } from "./steps.ts"
