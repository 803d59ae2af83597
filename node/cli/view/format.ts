import { safeLine } from '../terminal.ts'

export { formatBytes, formatDuration } from '../../display/units.ts'

/** In this machine's time zone, as `2026-05-01 22:00:00`, which `mrpeer jobs --since` reads. */
export function formatDateTime(epochMs: number): string {
  return new Date(epochMs).toLocaleString('sv')
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`
}

/** Aligned columns. A cell stays on its line whatever it holds. */
export function table(rows: (string | number)[][], indent = ''): string[] {
  const cells = rows.map((row) => row.map((cell) => safeLine(String(cell))))
  const widths = cells[0]?.map((_, column) =>
    cells.reduce((most, row) => Math.max(most, row[column].length), 0),
  )
  return cells.map(
    (row) =>
      indent +
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join('  ')
        .trimEnd(),
  )
}

/** For a command that the user is invited to paste. */
export function shellWord(word: string): string {
  return /^[\w./:,@+=-]+$/.test(word) ? word : `'${safeLine(word).replaceAll("'", "'\\''")}'`
}
