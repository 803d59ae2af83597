import type { CheckReport, ListEntry } from '../../../storage/index.ts'
import { safeName } from '../terminal.ts'
import { formatBytes, plural, table } from './format.ts'

export function renderListing(entries: ListEntry[]): string {
  if (entries.length === 0) return ''
  const rows = entries.map(({ path, kind, size, copies }) => [
    formatBytes(size),
    copies ?? '-',
    safeName(kind === 'folder' ? `${path}/` : path),
  ])
  return table([['SIZE', 'COPIES', 'PATH'], ...rows]).join('\n')
}

export function renderCheck({
  files,
  bytes,
  blocks,
  damagedCopies,
  underReplicated,
  lost,
  recovered,
}: CheckReport): string {
  const affected = [
    ...lost.map((path) => ['no sound copy', safeName(path)]),
    ...underReplicated.map((path) => ['too few copies', safeName(path)]),
  ]
  const checked = `Checked ${plural(files, 'file')}, ${formatBytes(bytes)} in ${plural(blocks, 'block')}`
  const isSound = affected.length === 0 && damagedCopies === 0
  const headline = isSound ? `${checked}: all sound` : `${checked}. Damaged copies: ${damagedCopies}`
  const rows = [...affected, ...recovered.map((path) => ['recovered after a takeover', safeName(path)])]
  return [headline, ...(rows.length > 0 ? table(rows, '  ') : [])].join('\n')
}
