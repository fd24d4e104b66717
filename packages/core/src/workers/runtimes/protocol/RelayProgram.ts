import { Context } from "effect"

/** The program that holds an agent which speaks a protocol. It runs the job in the folder that is added to its arguments. */
export class RelayProgram extends Context.Tag("muster/RelayProgram")<RelayProgram, ReadonlyArray<string>>() {}
