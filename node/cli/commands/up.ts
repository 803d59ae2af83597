import { setTimeout as delay } from 'node:timers/promises'
import type { ClusterClient } from '../../client/cluster-client.ts'
import type { ClusterStatus } from '../../client/types.ts'
import { MrpeerError } from '../../errors.ts'
import { countDefaultFolders, loadKey, type RunningPeer, runningPeers } from '../../home/index.ts'
import { logsDir, prepareLogs } from '../../home/logs.ts'
import { note, printResult } from '../terminal.ts'
import { renderStatus } from '../view/status.ts'
import { BackgroundPeer } from './background-peer.ts'
import type { ReportFlags } from './flags.ts'
import { stopTogether } from './home.ts'
import { withCluster } from './session.ts'

const POLL_MS = 50
const BASE_TIMEOUT_MS = 30_000
const TIMEOUT_PER_PEER_MS = 2000
/** Stored data may need far longer to regain its copies, or never do. The status then says so. */
const SETTLE_TIMEOUT_MS = 10_000
/** Longer than an election takes. Peers that still have no master then probably lack a majority of the voters. */
const MASTERLESS_MS = 2000

export async function up(count: number, flags: ReportFlags & { slots?: number }): Promise<void> {
  // A malformed key is reported once and here, not in each peer's log.
  loadKey({ create: true })
  await prepareLogs()
  const launch = new Launch(flags.slots === undefined ? [] : ['--slots', String(flags.slots)])
  const peers = await launch.growTo(count)
  const status = await withCluster({ peer: peers.map(({ address }) => address) }, async (client) => {
    const folders = await countDefaultFolders()
    if (folders > peers.length && !(await findsMaster(client))) {
      // The cluster was larger when it stopped. Its other peers run just long enough to give up their votes.
      note(`Starting all ${folders} peers of this home for a moment, since the cluster needs their votes`)
      const all = await launch.growTo(folders)
      await launch.settle(client, all)
      const extra = all.filter(({ pid }) => !peers.some((peer) => peer.pid === pid))
      launch.release(extra)
      for (const peer of extra.toReversed()) await stopTogether([peer])
    }
    return launch.settle(client, peers)
  })
  printResult(status, flags, () => renderStatus(status))
}

/** The peers that one `up` has started. Waiting fails when one of them ends, or when their time is over. */
class Launch {
  private started: BackgroundPeer[] = []
  private deadline = 0

  constructor(private readonly args: string[]) {}

  /** Starts peers until `count` run in this home, and gives them all once they listen. */
  async growTo(count: number): Promise<RunningPeer[]> {
    for (let running = (await runningMembers()).length; running < count; running++) {
      this.started.push(new BackgroundPeer(this.started.length + 1, this.args))
    }
    this.deadline = performance.now() + BASE_TIMEOUT_MS + count * TIMEOUT_PER_PEER_MS
    for (;;) {
      const peers = await runningMembers()
      if (this.started.every(({ pid }) => peers.some((peer) => peer.pid === pid))) return peers
      await this.pause('Some peers have not begun to listen.')
    }
  }

  async settle(client: ClusterClient, peers: RunningPeer[]): Promise<ClusterStatus> {
    let status = await client.status()
    while (!hasFormed(status, peers)) {
      await this.pause(['The peers have not formed one cluster.', ...status.problems].join(' '))
      status = await client.status()
    }
    const settleBy = performance.now() + SETTLE_TIMEOUT_MS
    while (!hasSettled(status) && performance.now() < settleBy) {
      await delay(POLL_MS)
      status = await client.status()
    }
    return status
  }

  /** Lets these peers end. */
  release(peers: RunningPeer[]): void {
    this.started = this.started.filter(({ pid }) => !peers.some((peer) => peer.pid === pid))
  }

  private async pause(trouble: string): Promise<void> {
    for (const peer of this.started) peer.checkAlive()
    if (performance.now() < this.deadline) return delay(POLL_MS)
    throw new MrpeerError('FAILED', `${trouble} See ${logsDir()}; "mrpeer down" stops the peers.`)
  }
}

async function runningMembers(): Promise<RunningPeer[]> {
  return (await runningPeers()).filter(({ guestId }) => guestId === undefined)
}

async function findsMaster(client: ClusterClient): Promise<boolean> {
  for (
    const giveUpAt = performance.now() + MASTERLESS_MS;
    performance.now() < giveUpAt;
    await delay(POLL_MS)
  ) {
    if ((await client.status()).master !== null) return true
  }
  return false
}

function hasFormed({ master, peers }: ClusterStatus, expected: RunningPeer[]): boolean {
  const alive = peers.filter(({ state }) => state === 'alive')
  return master !== null && expected.every(({ pid }) => alive.some((peer) => peer.pid === pid))
}

/** Whether the cluster has all the standbys and all the margin that its size allows. */
function hasSettled({ master, peers, survives }: ClusterStatus): boolean {
  const alive = peers.filter(({ state, role }) => state === 'alive' && role !== 'guest')
  const voters = alive.length >= 5 ? 5 : Math.min(alive.length, 3)
  const standbys = alive.filter(({ role }) => role === 'standby').length
  // Two peers count as a margin of one, since those of one home can break their tie.
  return master !== null && standbys >= voters - 1 && survives >= Math.floor(voters / 2)
}
