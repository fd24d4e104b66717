import { randomUUID } from "node:crypto"
import * as fs from "node:fs"
import * as path from "node:path"
import { TerminalError } from "@muster/contracts"
import type { OpenRequest } from "@muster/core"
import { Effect } from "effect"
import { checkProgram } from "../processes/children.ts"
import { reasonOf } from "../systemErrors.ts"

/**
 * Reads the launch file `$1` as data, deletes it and becomes the program. Each line is a tag and some text; the tag `+`
 * says that the value goes on after a line feed. Only shell built-ins see the values, so none shows in `ps`.
 */
const READ_AND_EXEC = `exec 3<"$1"
command -p rm -f -- "$1"
set --
muster_text=
while IFS= read -r muster_line <&3; do
  muster_text=$muster_text\${muster_line#?}
  case $muster_line in
    +*) muster_text="$muster_text
"; continue ;;
    s*) exec 2>>"$muster_text" ;;
    d*) cd -- "$muster_text" || exit 126; unset OLDPWD ;;
    a*) set -- "$@" "$muster_text" ;;
    e*) command export "$muster_text" 2>/dev/null ;;
    o*) printf %s "$muster_text" ;;
  esac
  muster_text=
done
exec "$@" 3<&-`

/** A shell can't pass on any other name. */
const SHELL_NAME = /^[A-Za-z_]\w*$/

export interface LaunchOptions {
  /** The variables that the terminal sets for a pane. They replace the program's, and no other reaches it. */
  readonly terminalVariables: ReadonlyArray<string>
  /** Printed in the pane before the program starts. */
  readonly greeting?: string
}

const record = (tag: string, value: string): string =>
  value
    .split("\n")
    .map((line, at, lines) => `${at === lines.length - 1 ? tag : "+"}${line}\n`)
    .join("")

const encode = ({ program, stderr }: OpenRequest, { terminalVariables, greeting = "" }: LaunchOptions): string =>
  [
    record("s", stderr),
    record("d", program.cwd),
    record("o", greeting),
    ...program.argv.map((word) => record("a", word)),
    ...Object.entries({ ...program.env, PWD: program.cwd })
      .filter(([name]) => SHELL_NAME.test(name) && !terminalVariables.includes(name))
      .map(([name, value]) => record("e", `${name}=${value}`)),
  ].join("")

/** The command that starts the program in `file`, with nothing of the terminal's environment but its own variables. */
const commandFor = (file: string, { terminalVariables }: LaunchOptions): ReadonlyArray<string> => {
  const kept = terminalVariables.map((name) => `\${${name}+"${name}=$${name}"}`).join(" ")
  return ["/bin/sh", "-c", `exec /usr/bin/env -i ${kept} /bin/sh -c "$1" muster "$2"`, "muster", READ_AND_EXEC, file]
}

/**
 * Writes the program, its directory and its environment to a private file, and has `start` run the command that reads
 * it. The command's process becomes the program. If `start` fails, the file is removed and nothing will run.
 */
export const withLaunchFile = <A>(
  request: OpenRequest,
  options: LaunchOptions,
  start: (command: ReadonlyArray<string>) => Effect.Effect<A, TerminalError>,
): Effect.Effect<A, TerminalError> =>
  Effect.suspend(() => {
    const file = path.join(request.folder, `launch-${randomUUID()}`)
    const write = Effect.try({
      try: () => {
        fs.appendFileSync(request.stderr, "", { mode: 0o600 })
        fs.writeFileSync(file, encode(request, options), { mode: 0o600, flag: "wx" })
      },
      catch: (cause) => new TerminalError({ message: `Can't write to ${request.folder} (${reasonOf(cause)}).` }),
    })
    return checkProgram(request.program).pipe(
      Effect.mapError(({ message }) => new TerminalError({ message })),
      Effect.zipRight(write),
      Effect.zipRight(start(commandFor(file, options))),
      Effect.onError(() => Effect.ignoreLogged(Effect.try(() => fs.rmSync(file, { force: true })))),
    )
  })
