import { isObject, type JsonObject, object, string } from "./json.ts"

export interface RpcHandlers {
  /** False if muster has no such method. */
  readonly request: (method: string, params: JsonObject, id: unknown) => boolean
  readonly notification: (method: string, params: JsonObject) => void
}

type Settle = (value: JsonObject) => void

const NO_SUCH_METHOD = -32601

/** An error's message, and the details that some agents keep the real cause in. */
export const rpcErrorText = ({ message, data }: JsonObject): string => {
  const text = string(message) ?? "an error without a message"
  const details = string(data) ?? string(object(data).details) ?? string(object(data).message)
  return details === undefined || text.includes(details) ? text : `${text}: ${details}`
}

/** One end of JSON-RPC. Its callbacks run in the order of the lines, so a result never overtakes a notification. */
export class Rpc {
  private readonly calls = new Map<unknown, readonly [Settle, Settle]>()
  private lastId = 0

  constructor(
    private readonly write: (record: JsonObject) => void,
    private readonly handlers: RpcHandlers,
  ) {}

  call(method: string, params: object, onResult: Settle, onError: Settle): void {
    this.calls.set(++this.lastId, [onResult, onError])
    this.write({ jsonrpc: "2.0", id: this.lastId, method, params })
  }

  notify(method: string, params: object): void {
    this.write({ jsonrpc: "2.0", method, params })
  }

  respond(id: unknown, result: object): void {
    this.write({ jsonrpc: "2.0", id, result })
  }

  /** False if the record isn't JSON-RPC. Each side numbers its own requests, so only `method` tells whose it is. */
  readonly receive = ({ id, method, params, result, error }: JsonObject): boolean => {
    if (typeof method !== "string") {
      const [onResult, onError] = this.calls.get(id) ?? []
      this.calls.delete(id)
      if (isObject(error)) onError?.(error)
      else onResult?.(object(result))
      return onResult !== undefined
    }
    if (id === undefined) this.handlers.notification(method, object(params))
    else if (!this.handlers.request(method, object(params), id))
      this.write({ jsonrpc: "2.0", id, error: { code: NO_SUCH_METHOD, message: `muster has no method ${method}.` } })
    return true
  }
}
