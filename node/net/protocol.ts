import type { Failure } from './errors.ts'

/** The stream that stays open for the life of a connection. It carries `Frame`s. */
export const WIRE_PROTOCOL = '/mrpeer/wire/3'

/** Answered only with an error that tells the caller to upgrade. */
export const FORMER_WIRE_PROTOCOL = '/mrpeer/wire/2'

/** A connection for long bodies, always opened by the caller, who may not be listening. A `BodyHeader` leads each. */
export const LANE_PROTOCOL = '/mrpeer/lane/1'

/** Its version rises with the wire's, or peers that refuse each other's calls would still exchange rumours. */
export const GOSSIP_TOPIC = '/mrpeer/gossip/2'

export interface Target {
  service: string
  method: string
  clusterId?: string
  /** A cluster that has taken over from that one will do too, as it does for a client. */
  orSuccessor?: boolean
}

/** What a call or a reply says of its body: that it has none, that it follows on a lane, or all of a short one. */
export type Carried = boolean | [bytes: Uint8Array, failure: Failure | null]

export type CallFrame = [type: 'call', id: number, target: Target, request: unknown, body: Carried]

export type Frame =
  | [type: 'ping' | 'pong', serial: number]
  | [type: 'message', channel: string, message: unknown]
  | CallFrame
  /** The handler has begun to read the request's body. */
  | [type: 'pull', id: number]
  /** The lane of the request's body has broken, perhaps before the callee saw it. */
  | [type: 'cut', id: number]
  | [type: 'reply', id: number, reply: unknown, body: Carried]
  | [type: 'error', id: number, failure: Failure]
  /** The caller wants no more of this call. */
  | [type: 'cancel', id: number]

export type BodyHeader = [caller: string, id: number, of: 'request' | 'reply']
