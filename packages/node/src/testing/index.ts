export * from "@muster/core/testing/index"
export * from "./model/index.ts"
export { directorOf } from "./director.ts"
