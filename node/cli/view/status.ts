import type { ClusterStatus } from '../../client/types.ts'
import { safeLine } from '../terminal.ts'
import { formatBytes, formatDuration, plural, table } from './format.ts'

const ROLES = ['master', 'standby', 'worker', 'guest']

export function renderStatus(status: ClusterStatus, now: number): string {
  const peers = status.peers.toSorted(
    (a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role) || a.address.localeCompare(b.address),
  )
  const rows = peers.map(({ id, address, role, state, pid, slots, zone }) => [
    id,
    address,
    role,
    state,
    pid,
    slots,
    zone,
  ])
  return [
    safeLine(headline(status, now)),
    '',
    ...table([['ID', 'ADDRESS', 'ROLE', 'STATE', 'PID', 'SLOTS', 'ZONE'], ...rows]),
    ...keptLines(status),
    ...status.problems.map((problem, index) => `${index === 0 ? '\n' : ''}! ${safeLine(problem)}`),
  ].join('\n')
}

function keptLines({ peers, keptUploadBytes = 0 }: ClusterStatus): string[] {
  const resultBytes = peers.reduce((sum, { reuseBytes = 0 }) => sum + reuseBytes, 0)
  if (resultBytes + keptUploadBytes === 0) return []
  return [
    '',
    `Kept for reuse: ${formatBytes(resultBytes)} of results and packages, and ${formatBytes(keptUploadBytes)} of uploads.`,
  ]
}

function headline({ master, term, masterSince, survives, peers }: ClusterStatus, now: number): string {
  const guests = peers.filter(({ role }) => role === 'guest').length
  const members = peers.filter(({ state }) => state === 'alive').length - guests
  const alive = `${plural(members, 'peer')} alive${guests > 0 ? `, and ${plural(guests, 'guest')}` : ''}`
  if (master === null) return `No master. ${alive}.`
  const address = peers.find(({ id }) => id === master)?.address ?? master
  const margin =
    survives > 0 ? `the cluster can lose ${survives} more` : 'the cluster cannot afford to lose one'
  return `Master ${address} for ${formatDuration(now - masterSince)} (term ${term}). ${alive}; ${margin}.`
}
