/** Set to 1 for all that is contained. */
export const SANDBOX_VARIABLE = "MUSTER_SANDBOX"

/** A host follows these words, in what the program is answered and in the log. */
export const REFUSED_HOST = "muster's sandbox refused the host"
