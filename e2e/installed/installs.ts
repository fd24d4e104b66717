import { join } from "node:path"

const installs = process.env.MUSTER_INSTALLS
if (installs === undefined) throw new Error("Run these checks with `npm run check:package`.")

/** The `muster` command of each install. */
export const COMMANDS = {
  "a tarball, in a project": join(installs, "tarball-local/node_modules/.bin/muster"),
  "a tarball, globally": join(installs, "tarball-global/bin/muster"),
  "a git URL, in a project": join(installs, "git-local/node_modules/.bin/muster"),
  "a git URL, globally": join(installs, "git-global/bin/muster"),
}

/** A project with the tarball, TypeScript and vitest installed. */
export const HOST = join(installs, "tarball-local")
