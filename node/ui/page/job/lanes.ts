import type { TimelineBar } from '../../../../scheduler/index.ts'

/** The master fills a slot a moment before it notes that the slot's last attempt has ended. */
const HANDOVER_MS = 50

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
  return [...byPeer].map(([peer, { maps, reduces }]) => ({ peer, rows: [...maps, ...reduces] }))
}

function follows(span: TimelineBar, { startMs, endMs }: TimelineBar): boolean {
  return endMs - span.startMs <= Math.min(HANDOVER_MS, (endMs - startMs) / 2)
}
