import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import type { ClusterStatus } from '../../client/types.ts'
import { MrpeerError } from '../../errors.ts'
import { homeDir, loadKey, type RunningPeer, runningPeers } from '../../home/index.ts'
import { printResult } from '../terminal.ts'
import { renderStatus } from '../view/status.ts'
import { BackgroundPeer } from './background-peer.ts'
import type { ReportFlags } from './flags.ts'
import { withCluster } from './session.ts'

const POLL_MS = 50
const BASE_TIMEOUT_MS = 30_000
const TIMEOUT_PER_PEER_MS = 2000
/** Stored data may need far longer to regain its copies, or never do. The status then says so. */
const SETTLE_TIMEOUT_MS = 10_000

export async function up(count: number, flags: ReportFlags & { slots?: number }): Promise<void> {
  // A malformed key is reported once and here, not in each peer's log.
  loadKey({ create: true })
  const missing = Math.max(count - (await runningPeers()).length, 0)
  const args = flags.slots === undefined ? [] : ['--slots', String(flags.slots)]
  const started = Array.from({ length: missing }, (_, index) => new BackgroundPeer(index + 1, args))
  const deadline = performance.now() + BASE_TIMEOUT_MS + count * TIMEOUT_PER_PEER_MS

  async function pause(trouble: string): Promise<void> {
    for (const peer of started) peer.checkAlive()
    if (performance.now() < deadline) return delay(POLL_MS)
    throw new MrpeerError(
      'FAILED',
      `${trouble} See ${join(homeDir(), 'logs')}; "mrpeer down" stops the peers.`,
    )
  }

  let peers = await runningPeers()
  while (!started.every(({ pid }) => peers.some((peer) => peer.pid === pid))) {
    await pause('Some peers have not begun to listen.')
    peers = await runningPeers()
  }

  const status = await withCluster({ peer: peers.map(({ address }) => address) }, async (client) => {
    let status = await client.status()
    while (!hasFormed(status, peers)) {
      await pause(['The peers have not formed one cluster.', ...status.problems].join(' '))
      status = await client.status()
    }
    const settleBy = performance.now() + SETTLE_TIMEOUT_MS
    while (!hasSettled(status) && performance.now() < settleBy) {
      await delay(POLL_MS)
      status = await client.status()
    }
    return status
  })
  printResult(status, flags, () => renderStatus(status, Date.now()))
}

function hasFormed({ master, peers }: ClusterStatus, expected: RunningPeer[]): boolean {
  const alive = peers.filter(({ state }) => state === 'alive')
  return master !== null && expected.every(({ pid }) => alive.some((peer) => peer.pid === pid))
}

/** Whether the cluster has all the standbys and all the margin that its size allows. */
function hasSettled({ master, peers, survives }: ClusterStatus): boolean {
  const alive = peers.filter(({ state }) => state === 'alive')
  const voters = alive.length >= 5 ? 5 : Math.min(alive.length, 3)
  const standbys = alive.filter(({ role }) => role === 'standby').length
  // Two peers count as a margin of one, since those of one home can break their tie.
  return master !== null && standbys >= voters - 1 && survives >= Math.floor(voters / 2)
}
