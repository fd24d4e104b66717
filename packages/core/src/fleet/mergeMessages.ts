import type { Message } from "@muster/contracts"

/** A changed message takes the place of its old self, and a new one goes last. All others stay the same objects. */
export const mergeMessages = (
  known: ReadonlyArray<Message>,
  changed: ReadonlyArray<Message>,
): ReadonlyArray<Message> => [...new Map([...known, ...changed].map((message) => [message.id, message])).values()]
