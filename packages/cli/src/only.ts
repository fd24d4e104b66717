/** Those of a command's flags, or of a request's keys, that the schema has. Another machine would refuse the rest. */
export const only = <A extends object>(schema: { readonly fields: object; readonly Type: A }, given: NoInfer<A>): A => {
  const options = { ...given }
  for (const key of Object.keys(options)) if (!Object.hasOwn(schema.fields, key)) Reflect.deleteProperty(options, key)
  return options
}
