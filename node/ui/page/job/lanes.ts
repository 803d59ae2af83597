import type { ClusterEvent, TimelineBar } from '../../../../scheduler/index.ts'

/** The master fills a slot a moment before it notes that the slot's last attempt has ended. */
const HANDOVER_MS = 50
const FATES: Partial<Record<ClusterEvent['kind'], string>> = { died: 'dead', missing: 'dead', left: 'left' }

/** One peer's attempts, in as few rows as keep them apart. */
export interface Lane {
  peer: string
  rows: TimelineBar[][]
}

/** Maps lie above reduces, which wait beside them for their output. */
export function layOut(spans: TimelineBar[]): Lane[] {
  const byPeer = new Map<string, { maps: TimelineBar[][]; reduces: TimelineBar[][] }>()
  for (const span of spans.toSorted((a, b) => a.startMs - b.startMs)) {
    const lane = byPeer.get(span.peer) ?? { maps: [], reduces: [] }
    byPeer.set(span.peer, lane)
    const rows = span.phase === 'reduce' ? lane.reduces : lane.maps
    const row = rows.find((row) => follows(span, row[row.length - 1]))
    if (row) row.push(span)
    else rows.push([span])
  }
  const addressOf = ({ rows, peer }: Lane): string => rows[0][0].address ?? peer
  return [...byPeer]
    .map(([peer, { maps, reduces }]) => ({ peer, rows: [...maps, ...reduces] }))
    .sort((a, b) => addressOf(a).localeCompare(addressOf(b), 'en', { numeric: true }))
}

/** A lane's addresses and roles while the job ran, in order, and how it had gone if it was gone at the end. */
export function whoWas(
  { rows }: Lane,
  events: ClusterEvent[],
): { addresses: string[]; roles: string[]; fate?: string } {
  const labels = [
    ...rows.flat().map(({ startMs, address, role }) => ({ atMs: startMs, address, role })),
    ...events.flatMap(({ kind, atMs, address }) =>
      kind === 'elected' ? { atMs, address, role: 'master' as const } : [],
    ),
  ].sort((a, b) => a.atMs - b.atMs)
  const latest = events.at(-1)
  return {
    addresses: changesIn(labels.flatMap(({ address }) => address ?? [])),
    roles: changesIn(labels.flatMap(({ role }) => role ?? [])),
    fate: latest && FATES[latest.kind],
  }
}

function changesIn(values: string[]): string[] {
  return values.filter((value, at) => value !== values[at - 1])
}

function follows(span: TimelineBar, { startMs, endMs }: TimelineBar): boolean {
  return endMs - span.startMs <= Math.min(HANDOVER_MS, (endMs - startMs) / 2)
}
