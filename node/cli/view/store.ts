import type { CheckReport, ListEntry } from '../../../storage/index.ts'
import { formatBytes, plural, table } from './format.ts'

export function renderListing(entries: ListEntry[]): string {
  if (entries.length === 0) return ''
  const rows = entries.map(({ path, kind, size, copies }) => [
    formatBytes(size),
    copies ?? '-',
    kind === 'folder' ? `${path}/` : path,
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
}: CheckReport): string {
  const affected = [
    ...lost.map((path) => ['no sound copy', path]),
    ...underReplicated.map((path) => ['too few copies', path]),
  ]
  const checked = `Checked ${plural(files, 'file')}, ${formatBytes(bytes)} in ${plural(blocks, 'block')}`
  if (affected.length === 0 && damagedCopies === 0) return `${checked}: all sound`
  return [`${checked}. Damaged copies: ${damagedCopies}`, ...table(affected, '  ')].join('\n')
}
