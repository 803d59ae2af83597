import { type GossipSub, gossipsub } from '@libp2p/gossipsub'
import { type Identify, identify } from '@libp2p/identify'
import type { ServiceFactoryMap } from 'libp2p'
import { networkError } from './errors.ts'
import { decode, encode } from './frames.ts'
import { GOSSIP_TOPIC } from './protocol.ts'

/** Gossipsub drops what is over 4 MiB without a word, and may send several messages as one. */
const MAX_GOSSIP_BYTES = 2 ** 20

export type GossipServices = { identify: Identify; pubsub: GossipSub }

/**
 * Gossipsub's timers are slowed, since each wakes an idle peer. Messages are still pushed at once, and only
 * the repair of the mesh waits.
 */
const MESH_UPKEEP_MS = 2000
const SCORE_DECAY_MS = 60_000

export function gossipServices(): ServiceFactoryMap<GossipServices> {
  return {
    identify: identify(),
    pubsub: gossipsub({
      // Nothing is signed, since only holders of the cluster key can connect.
      globalSignaturePolicy: 'StrictNoSign',
      allowPublishToZeroTopicPeers: true,
      ignoreDuplicatePublishError: true,
      // All the peers that see a death announce it, and each would tell every peer that it is connected to.
      floodPublish: false,
      heartbeatInterval: MESH_UPKEEP_MS,
      // Peers that share a machine would be taken for an attack, and cut off.
      scoreParams: { IPColocationFactorWeight: 0, behaviourPenaltyWeight: 0, decayInterval: SCORE_DECAY_MS },
    }),
  }
}

/** The cluster's one gossipsub topic. */
export class Gossip {
  readonly #pubsub: GossipSub

  /** `onMessage` gets a function that decodes the message, and that throws for a malformed one. */
  constructor(pubsub: GossipSub, onMessage: (read: () => unknown) => void) {
    this.#pubsub = pubsub
    pubsub.addEventListener('message', ({ detail }) => onMessage(() => decode<unknown[]>(detail.data)[1]))
    pubsub.subscribe(GOSSIP_TOPIC)
  }

  async publish(message: unknown): Promise<void> {
    // A message's id is its hash, so when a thousand peers announce one death at once, each peer hears it
    // once. The time in seconds is included so that the same news can be announced again later.
    const data = encode([Math.floor(Date.now() / 1000), message])
    if (data.length > MAX_GOSSIP_BYTES) {
      throw networkError('FAILED', `Gossip of ${data.length} bytes is over the limit of 1 MiB`)
    }
    await this.#pubsub.publish(GOSSIP_TOPIC, data)
  }
}
