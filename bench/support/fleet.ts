import { inSandbox, type Sandbox, succeeded } from "../../e2e/support/index.ts"
import { type SshHost, startSshd } from "../../e2e/support/sshd.ts"

export interface FarMachine {
  readonly name: string
  readonly box: Sandbox
  readonly host: SshHost
}

/** Runs `use` in a sandbox to which so many others were added as machines. All have the settings `config`. */
export function inFleet(
  count: number,
  config: object,
  use: (laptop: Sandbox, machines: ReadonlyArray<FarMachine>) => Promise<void>,
): Promise<void> {
  const grow = (laptop: Sandbox, machines: ReadonlyArray<FarMachine>): Promise<void> =>
    machines.length === count
      ? use(laptop, machines)
      : inSandbox(
          async (box) => {
            const name = `m${machines.length + 1}`
            const host = await startSshd(box, name)
            try {
              succeeded(await laptop.muster("machine", "add", name, host.destination, "--ssh", host.ssh))
              await grow(laptop, [...machines, { name, box, host }])
            } finally {
              await host.dispose()
            }
          },
          { config },
        )
  return inSandbox((laptop) => grow(laptop, []), { config })
}
