import { Context, Effect } from "effect"

export type OnNotice = (text: string) => Effect.Effect<void>

class Listener extends Context.Reference<Listener>()("muster/SwarmListener", {
  defaultValue: (): { readonly onNotice?: OnNotice } => ({}),
}) {}

/** Tells whoever started the run of its progress, or of something that didn't stop it. */
export const notice: OnNotice = (text) => Effect.flatMap(Listener, ({ onNotice }) => onNotice?.(text) ?? Effect.void)

export const withNotices = <A, E, R>(work: Effect.Effect<A, E, R>, onNotice?: OnNotice): Effect.Effect<A, E, R> =>
  Effect.provideService(work, Listener, { onNotice })
