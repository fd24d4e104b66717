import { Advice, LogEvent, MergeProgress, MergeResult, Worker, WorkerId } from "@muster/contracts"
import { Predicate, Schema, SchemaAST } from "effect"
import type { AnyError } from "./wire.ts"

/** A machine speaks of its workers as its own. These say whose they are, whatever it claims. */

type Label = (value: never, machine: string) => unknown

/** Names are printed as they are, which this machine's own are fit for. */
const plain = (name: string): string => name.replace(/\p{Cc}/gu, " ").slice(0, 200)

export const farName = (name: string, machine: string): string => `${plain(name)}@${machine}`
export const farId = (id: string, machine: string): WorkerId => WorkerId.make(farName(id, machine))

const named = <A extends { readonly worker: string }>(one: A, machine: string): A => ({
  ...one,
  worker: farName(one.worker, machine),
})

/** These are found wherever they lie in a result. Advice that lacked its machine could hit a worker here. */
const LABELS = new Map<SchemaAST.AST, Label>([
  [Advice.ast, (advice: Advice, machine) => ({ ...advice, machine })],
  [WorkerId.ast, farId],
  [Worker.ast, (one: Worker, machine) => ({ ...one, name: plain(one.name), agent: plain(one.agent), machine })],
  [MergeResult.ast, named<MergeResult>],
  [MergeProgress.ast, named<MergeProgress>],
  [
    LogEvent.ast,
    (event: LogEvent, machine) => ({
      ...event,
      worker_id: event.worker_id && farId(event.worker_id, machine),
      machine,
    }),
  ],
])

const partsOf = (ast: SchemaAST.AST): ReadonlyArray<SchemaAST.AST> =>
  SchemaAST.isUnion(ast)
    ? ast.types
    : SchemaAST.isTupleType(ast)
      ? ast.rest.map(({ type }) => type)
      : SchemaAST.isTypeLiteral(ast)
        ? ast.propertySignatures.map(({ type }) => type)
        : []

const needsLabel = (ast: SchemaAST.AST): boolean => LABELS.has(ast) || partsOf(ast).some(needsLabel)

const within = (ast: SchemaAST.AST, value: unknown, machine: string): unknown => {
  const parts = partsOf(ast).filter(needsLabel)
  const part = SchemaAST.isUnion(ast) ? parts.find((one) => Schema.is(Schema.make(one))(value)) : parts[0]
  if (part === undefined) return value
  if (SchemaAST.isUnion(ast)) return labelled(part, value, machine)
  if (Array.isArray(value)) return value.map((item) => labelled(part, item, machine))
  if (!SchemaAST.isTypeLiteral(ast) || !Predicate.isRecord(value)) return value
  const fields = ast.propertySignatures.filter(({ name, type }) => parts.includes(type) && name in value)
  return {
    ...value,
    ...Object.fromEntries(fields.map(({ name, type }) => [name, labelled(type, value[name], machine)])),
  }
}

const labelled = (ast: SchemaAST.AST, value: unknown, machine: string): unknown => {
  const [inside, label] = [within(ast, value, machine), LABELS.get(ast)]
  return label ? Reflect.apply(label, undefined, [inside, machine]) : inside
}

/** Labels what was decoded with the schema. It looks into structs, arrays and unions. */
export const labeller =
  (schema: Schema.Schema.AnyNoContext, machine: string) =>
  (value: unknown): typeof schema.Type =>
    labelled(schema.ast, value, machine)

/** Changes an error that has just been decoded, and so is nobody else's yet. */
export const farError = (machine: string, error: AnyError): AnyError =>
  Object.assign(
    error,
    { message: `On ${machine}: ${error.message}` },
    error.advice && { advice: error.advice.map(labeller(Advice, machine)) },
    "worker" in error && { worker: labeller(Worker, machine)(error.worker) },
    error._tag === "WorkerNotFoundError" && { ref: `${error.ref}@${machine}` },
    error._tag === "MachineError" && { machine },
  )
