import { type StorageCode, StorageError } from '../errors.ts'

export interface Rejection {
  ok: false
  code: StorageCode
  message: string
}

/** A refusal is returned and not thrown, since a throw from the replicated state machine stops the peer. */
export type Result<Value = null> = { ok: true; value: Value } | Rejection

export const DONE: Result = { ok: true, value: null }

export function accept<Value>(value: Value): Result<Value> {
  return { ok: true, value }
}

export function refuse(code: StorageCode, message: string): Rejection {
  return { ok: false, code, message }
}

/** The value, or the refusal as a thrown error. */
export function unwrap<Value>(result: Result<Value>): Value {
  if (!result.ok) throw new StorageError(result.code, result.message)
  return result.value
}
