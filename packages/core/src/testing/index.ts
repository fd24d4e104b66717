export { Host } from "../system/Host.ts"
