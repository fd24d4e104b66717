/** `a, b, c and 2 more`. */
export const someOf = (names: ReadonlyArray<string>, most: number = 3): string =>
  names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "")
