import type { FileInfo } from "./FileReader.ts"

/** A text that changes when the file is written to or replaced. The index stores it, and reads the size off its start. */
export const stampOf = ({ identity, size, mtimeMs }: FileInfo): string => `${size} ${mtimeMs} ${identity}`
