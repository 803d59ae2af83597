// The one use of @libp2p/mdns that goes beyond its public interface. package.json pins the package, and
// test/node/discovery/mdns.test.ts fails if these parts change.

import type { PeerDiscovery } from '@libp2p/interface'
import type { MulticastDNS, QueryPacket, ResponsePacket } from 'multicast-dns'

interface Service {
  mdns: MulticastDNS
  _onMdnsQuery(query: QueryPacket): void
  _onMdnsResponse(response: ResponsePacket): void
}

/**
 * Has the service answer through `socket`, in place of starting it. The socket that it would open sends only by the
 * default route, so it would be silent on a network without a router, and on a machine's second interface.
 */
export function attach(
  discovery: PeerDiscovery,
  socket: MulticastDNS,
): { answer(query: QueryPacket): void; read(response: ResponsePacket): void } {
  const service = discovery as unknown as Service
  service.mdns = socket
  return { answer: service._onMdnsQuery, read: service._onMdnsResponse }
}
