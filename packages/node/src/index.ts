export * from "./base.ts"
export * from "./NodeFileLock.ts"
export * from "./NodeFileReader.ts"
export * from "./NodeHost.ts"
