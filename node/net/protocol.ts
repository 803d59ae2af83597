import type { Failure } from './errors.ts'

/** The stream that stays open for the life of a connection. It carries `Frame`s. */
export const WIRE_PROTOCOL = '/mrpeer/wire/3'

/** Answered only with an error that tells the caller to upgrade. */
export const FORMER_WIRE_PROTOCOL = '/mrpeer/wire/2'

/** A stream for one body, always opened by the caller, who may not be listening. A `BodyHeader` leads. */
export const BODY_PROTOCOL = '/mrpeer/body/1'

/** Its version rises with the wire's, or peers that refuse each other's calls would still exchange rumours. */
export const GOSSIP_TOPIC = '/mrpeer/gossip/2'

export interface Target {
  service: string
  method: string
  clusterId?: string
}

export type CallFrame = [type: 'call', id: number, target: Target, request: unknown, hasBody: boolean]

export type Frame =
  | [type: 'ping' | 'pong', serial: number]
  | [type: 'message', channel: string, message: unknown]
  | CallFrame
  /** The handler has begun to read the request's body. */
  | [type: 'pull', id: number]
  | [type: 'reply', id: number, reply: unknown, hasBody: boolean]
  | [type: 'error', id: number, failure: Failure]
  /** The caller wants no more of this call. */
  | [type: 'cancel', id: number]

export type BodyHeader = [id: number, of: 'request' | 'reply']
