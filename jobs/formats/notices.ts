// What a format does to the data without being asked. Each kind is a built-in counter, which the job's report explains.

export const NOTICES = {
  'csv.lines.above.header':
    'lines above a CSV header were passed over; csv({ skipLines }) says where the header is',
  'csv.headers.repeated': 'repeats of a CSV header were passed over',
  'csv.cells.guarded':
    "CSV cells that a spreadsheet would run as formulas got a ' in front; csv({ escapeFormulas: false }) leaves them",
} as const

export type NoticeKind = keyof typeof NOTICES
export type Notice = (kind: NoticeKind, count: number) => void
