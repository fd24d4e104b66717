import { fileURLToPath } from "node:url"

/** The library and the command line are built into folders side by side. */
export const builtProgram = (name: "muster" | "runner" | "sandbox"): string =>
  fileURLToPath(new URL(`../cli/${name}.js`, import.meta.url))
