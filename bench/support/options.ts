/** The value of `--name=N` among the benchmark's arguments. */
export function numberOption(name: string, fallback: number): number {
  const given = process.argv.find((arg) => arg.startsWith(`--${name}=`))
  if (given === undefined) return fallback
  if (!/=\d+$/.test(given)) throw new Error(`${given} needs a whole number, as in --${name}=${fallback}.`)
  return Number(given.split("=")[1])
}
