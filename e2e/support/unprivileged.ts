import { execFileSync, spawnSync } from "node:child_process"
import { copyFileSync, mkdirSync } from "node:fs"
import { dirname, join } from "node:path"

/** The user `nobody`. */
export const NOBODY = { uid: 65534, gid: 65534 }

/** Where the programs of a sandbox come from. */
export interface Programs {
  readonly node: string
  readonly repository: string
}

const NEEDED = ["package.json", "dist", "node_modules", "e2e/agents/node_modules"]

export function handOver(path: string): void {
  execFileSync("chown", ["-R", `${NOBODY.uid}:${NOBODY.gid}`, path])
}

/** Programs that `nobody` can run: these, or copies in `folder` if these sit somewhere private, such as /root. */
export function withinReach(programs: Programs, folder: string): Programs {
  const readable = (path: string): boolean => spawnSync("test", ["-r", path], { ...NOBODY, cwd: "/" }).status === 0
  if (readable(programs.node) && readable(join(programs.repository, "package.json"))) return programs

  for (const part of NEEDED) {
    const target = dirname(join(folder, part))
    const paths = [join(programs.repository, part), target]
    mkdirSync(target, { recursive: true })
    // Hard links spare copying 700 MB, but can't cross file systems.
    if (spawnSync("cp", ["-al", ...paths]).status !== 0) execFileSync("cp", ["-a", ...paths])
  }
  copyFileSync(programs.node, join(folder, "node"))
  return { node: join(folder, "node"), repository: folder }
}
