import type { Span } from '../../../../scheduler/index.ts'

/** One peer's attempts, in as few rows as keep them apart. */
export interface Lane {
  peer: string
  rows: Span[][]
}

/** Maps lie above reduces, which wait beside them for their output. */
export function layOut(spans: Span[]): Lane[] {
  const byPeer = new Map<string, { maps: Span[][]; reduces: Span[][] }>()
  for (const span of spans.toSorted((a, b) => a.startMs - b.startMs)) {
    const lane = byPeer.get(span.peer) ?? { maps: [], reduces: [] }
    byPeer.set(span.peer, lane)
    const rows = span.phase === 'reduce' ? lane.reduces : lane.maps
    const row = rows.find((row) => row[row.length - 1].endMs <= span.startMs)
    if (row) row.push(span)
    else rows.push([span])
  }
  return [...byPeer].map(([peer, { maps, reduces }]) => ({ peer, rows: [...maps, ...reduces] }))
}
