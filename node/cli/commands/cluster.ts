import { MrpeerError } from '../../errors.ts'
import { runningPeers } from '../../home/index.ts'
import { DISCOVER } from '../../net/address.ts'
import { note, printResult } from '../terminal.ts'
import { renderStatus } from '../view/status.ts'
import type { ClusterFlags } from './flags.ts'
import { withCluster } from './session.ts'

export async function status(flags: ClusterFlags): Promise<void> {
  const report = await withCluster(flags, (client) => client.status())
  printResult(report, flags, () => renderStatus(report))
}

export async function leave(named: string | undefined, flags: ClusterFlags): Promise<void> {
  const peer = named ?? (await impliedPeer(flags))
  const { warning } = await withCluster(flags, (client) => client.leave(peer))
  if (warning) note(`Warning: ${warning}`)
  printResult({ left: peer, warning }, flags, () => `${peer} has left the cluster`)
}

/** Leaving is for good, so a peer is never picked from several. */
async function impliedPeer(flags: ClusterFlags): Promise<string> {
  const given = flags.peer ?? (process.env.MRPEER_PEER || undefined)?.split(',')
  const candidates = given ?? (await runningPeers()).map(({ address, guestId }) => guestId ?? address)
  if (candidates.length === 1 && candidates[0] !== DISCOVER) return candidates[0]
  throw new MrpeerError('USAGE', 'Name the peer that is to leave, by the id or address in "mrpeer status"')
}

export async function takeover(flags: ClusterFlags): Promise<void> {
  const report = await withCluster(flags, async (client) => {
    await client.takeover()
    note('Took over from the best log in reach. What only the lost voters had committed may be lost.')
    return client.status()
  })
  printResult(report, flags, () => renderStatus(report))
}
