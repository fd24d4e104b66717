export * from "./NodeFileReader.ts"
export * from "./NodeHost.ts"
