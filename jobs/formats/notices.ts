// What a format does to the data without being asked. Each kind is a built-in counter, which the job's report explains.

export const NOTICES = {
  'csv.lines.above.header':
    'lines above a CSV header were passed over; csv({ skipLines }) says where the header is',
  'csv.headers.repeated': 'repeats of a CSV header were passed over',
  'csv.headers.numbered':
    'CSV files start with years or numbers in turn, which were taken for names; csv({ header: false }) makes them data',
  'csv.headers.found': 'CSV files start with names above numbers, which were taken for a header',
  'csv.comments': 'comment lines in CSV files were passed over',
  'csv.footer.rows': 'rows of totals and notes at the end of CSV files were left out',
  'csv.totals.kept':
    'last CSV rows labelled Total were read as data, as they are not the sums of their columns or are alone in quotes; csv({ totals: true }) leaves them out',
  'csv.cells.guarded':
    "CSV cells that a spreadsheet would run as formulas got a ' in front; csv({ escapeFormulas: false }) in a job, or any other format, leaves them",
} as const

export type NoticeKind = keyof typeof NOTICES
export type Notice = (kind: NoticeKind, count: number) => void
