import { ProcessError } from "@muster/contracts"
import { type Confinement, Host, ProcessLauncher, type Program, Sandbox } from "@muster/core"
import { SANDBOX_VARIABLE } from "@muster/core/system/sandboxWords"
import { Effect, Layer, Record } from "effect"
import { builtProgram } from "../built.ts"
import { reasonOf } from "../systemErrors.ts"
import { bubblewrapArguments, ISOLATION } from "./bubblewrap.ts"
import { type Commission, COMMISSION_VARIABLE } from "./commission.ts"

const IS_MAC = process.platform === "darwin"
const TOOL = IS_MAC ? "/usr/bin/sandbox-exec" : "bwrap"
const TRIAL = IS_MAC ? ["-p", "(version 1) (allow default)", "/usr/bin/true"] : [...ISOLATION, "/bin/sh", "-c", ":"]

const MISSING = IS_MAC
  ? `The sandbox needs ${TOOL}, which this macOS lacks.`
  : "The sandbox needs bubblewrap, and `bwrap` is not on the PATH. Install it, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`."
const PROFILE = "abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"
const NO_NAMESPACES =
  "The kernel must let it make user namespaces. On Ubuntu 24.04 and later, that takes an AppArmor profile: " +
  `\`echo '${PROFILE}' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap\`. ` +
  "Elsewhere, see the sysctls user.max_user_namespaces and kernel.unprivileged_userns_clone. A container must be started with leave to make them."

/** The warden reaches the network, and signs commits, as the user does. */
const FOR_WARDEN = /^(SSH_AUTH_SOCK|(https?|no)_proxy)$/i

/** With no network and nothing to copy, bubblewrap can do without a warden, and starts in a tenth of the time. */
const isPlain = ({ hosts, folders, repository }: Confinement): boolean =>
  !IS_MAC && hosts.length + folders.length === 0 && repository === undefined

/** bubblewrap on Linux and Seatbelt on macOS. `warden` is the path of the built `sandbox.js`. */
export const layerSandboxWith = (warden: string): Layer.Layer<Sandbox, never, Host | ProcessLauncher> =>
  Layer.effect(
    Sandbox,
    Effect.gen(function* () {
      const [host, launcher] = [yield* Host, yield* ProcessLauncher]
      let isProven = false

      const obstacle = Effect.gen(function* () {
        const tool = yield* launcher.which(TOOL)
        if (tool === undefined) return MISSING
        if (isProven) return undefined
        const { exitCode, stderr } = yield* launcher.run({ argv: [tool, ...TRIAL], cwd: "/" })
        isProven = exitCode === 0
        return isProven
          ? undefined
          : `The sandbox can't start here (${stderr.trim()}).${IS_MAC ? "" : ` ${NO_NAMESPACES}`}`
      }).pipe(Effect.catchAll(({ message }) => Effect.succeed(message)))

      const contain = Effect.fnUntraced(function* (program: Required<Program>, confinement: Confinement) {
        const tool = yield* launcher.which(TOOL)
        if (tool === undefined) return yield* new ProcessError({ message: MISSING })
        const { argv, cwd } = program
        const whole: Required<Program>["env"] = { ...program.env, [SANDBOX_VARIABLE]: "1" }
        if (isPlain(confinement)) {
          const args = yield* Effect.try({
            try: () => bubblewrapArguments(confinement, { cwd, env: whole }),
            catch: (cause) => new ProcessError({ message: `The sandbox can't start (${reasonOf(cause)}).` }),
          })
          return { argv: [tool, ...args, ...argv], cwd, env: whole }
        }
        // It could have the warden load a module from the program's own folder.
        const { NODE_OPTIONS, ...env } = whole
        const commission: Commission = {
          ...confinement,
          tool,
          git: yield* launcher.which("git"),
          inside: NODE_OPTIONS === undefined ? {} : { NODE_OPTIONS },
          outside: Record.filter(host.env, (_, name) => FOR_WARDEN.test(name)),
        }
        return {
          argv: [process.execPath, warden, ...argv],
          cwd,
          env: { ...env, [COMMISSION_VARIABLE]: JSON.stringify(commission) },
        }
      })

      return Sandbox.of({ obstacle, contain })
    }),
  )

export const layerSandbox: Layer.Layer<Sandbox, never, Host | ProcessLauncher> = Layer.suspend(() =>
  layerSandboxWith(builtProgram("sandbox")),
)
