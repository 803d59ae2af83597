import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Overview, PeerView } from '../../views.ts'
import { counted, formatBytes, formatDuration } from '../format.ts'
import { Badge, Bar } from '../parts.tsx'

const CARDS_SHOWN = 24
const NEARLY_FULL = 0.9
const NOTABLE_SKEW_MS = 5000

export function Peers({ peers, askedPeer, isRelayed, master }: Overview): VNode {
  const [showsAll, setShowsAll] = useState(false)
  const isNotable = ({ role, state }: PeerView): number =>
    Number(role === 'master' || role === 'standby' || state !== 'alive')
  const foremost = new Set(peers.toSorted((a, b) => isNotable(b) - isNotable(a)).slice(0, CARDS_SHOWN))
  const shown = showsAll ? peers : peers.filter((peer) => foremost.has(peer))
  return (
    <section class="peers" aria-label="Peers">
      {shown.map((peer) => (
        <Card
          key={peer.id}
          peer={peer}
          servesPage={peer.id === askedPeer && !isRelayed}
          hasMaster={master !== null}
        />
      ))}
      {shown.length < peers.length && (
        <button type="button" onClick={() => setShowsAll(true)}>
          Show {counted(peers.length - shown.length, 'more peer')}
        </button>
      )}
    </section>
  )
}

function Card({
  peer,
  servesPage,
  hasMaster,
}: {
  peer: PeerView
  servesPage: boolean
  hasMaster: boolean
}): VNode {
  const { id, address, pid, zone, role, state, slots, busySlots, lag, clockAheadMs = 0, vitals } = peer
  const standing = state !== 'alive' ? state : hasMaster && !vitals && role !== 'guest' ? 'silent' : role
  const used = vitals ? 1 - vitals.disk.freeBytes / vitals.disk.totalBytes : 0
  const isBusyKnown = vitals && busySlots !== undefined
  return (
    <article class={`peer ${standing}`} title={`Peer ${id}`}>
      <header>
        <h3>{address}</h3>
        <Badge>{standing}</Badge>
      </header>
      <p>
        {[`pid ${pid}`, zone && `zone ${zone}`, servesPage && 'serves this page'].filter(Boolean).join(' · ')}
      </p>
      {Math.abs(clockAheadMs) >= NOTABLE_SKEW_MS && (
        <p class="warn">
          Its clock is {formatDuration(Math.abs(clockAheadMs))} {clockAheadMs > 0 ? 'ahead of' : 'behind'} the
          times here.
        </p>
      )}
      <dl>
        <dt>Slots</dt>
        <dd>
          <Bar tone="map" fraction={isBusyKnown ? busySlots / slots : 0} />
          {isBusyKnown ? `${busySlots} of ${slots}` : '–'}
        </dd>
        <dt>Disk</dt>
        <dd>
          <Bar tone={used > NEARLY_FULL ? 'failed' : 'quiet'} fraction={used} />
          {vitals ? `${formatBytes(vitals.disk.freeBytes)} free` : '–'}
        </dd>
        <dt>Log</dt>
        <dd>{standing === 'master' ? 'leads' : standing === 'standby' ? describeLag(lag) : '–'}</dd>
      </dl>
    </article>
  )
}

function describeLag(lag: number | undefined): string {
  if (lag === undefined) return 'not known'
  return lag === 0 ? 'up to date' : `${counted(lag, 'entry', 'entries')} behind`
}
