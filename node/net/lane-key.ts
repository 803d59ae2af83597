// A lane is TLS 1.3 with a key that both ends derive from the cluster's. Node does TLS natively, at half the cost
// of Noise and Yamux in JavaScript.

import { createHmac } from 'node:crypto'
import type { SecureContextOptions } from 'node:tls'
import { LANE_PROTOCOL } from './protocol.ts'

/** It trusts no authority, so a certificate is no way around the key. */
export const LANE_TLS: SecureContextOptions = {
  minVersion: 'TLSv1.3',
  ciphers: 'TLS_AES_128_GCM_SHA256',
  ca: [],
}

/** The identity is sent in the clear, and tells nothing of either key. */
export interface LaneKey {
  psk: Buffer
  identity: string
}

export function laneKeyOf(clusterKey: Uint8Array): LaneKey {
  const derive = (use: string): Buffer =>
    createHmac('sha256', clusterKey).update(`${LANE_PROTOCOL} ${use}`).digest()
  return { psk: derive('key'), identity: derive('identity').toString('hex') }
}
