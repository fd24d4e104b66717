import { Context } from "effect"

/** The program and arguments that run `muster swarm`. Agents start a run's connections and permission checks with it. */
export class SwarmCommand extends Context.Tag("muster/SwarmCommand")<
  SwarmCommand,
  { readonly program: string; readonly args: ReadonlyArray<string> }
>() {}
