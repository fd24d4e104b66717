// What muster's own packages import. It is not published.

export * from "./index.ts"
export * from "./advice.ts"
export * from "./api/stream.ts"
export * from "./common.ts"
export * from "./history/messages.ts"
export * from "./history/usage.ts"
export * from "./workers/review.ts"
