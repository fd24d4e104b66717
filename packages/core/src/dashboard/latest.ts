import { Stream, type SubscriptionRef } from "effect"

/** The value now and at each change. A slow reader skips to the newest, so nothing piles up behind it. */
export const latest = <A>(ref: SubscriptionRef.SubscriptionRef<A>): Stream.Stream<A> =>
  Stream.buffer(ref.changes, { capacity: 1, strategy: "sliding" })
