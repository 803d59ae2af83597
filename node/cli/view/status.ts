import type { ClusterStatus } from '../../client/types.ts'
import { censusOf } from '../../display/census.ts'
import { safeLine } from '../terminal.ts'
import { formatBytes, formatDuration, plural, table } from './format.ts'

const ROLES = ['master', 'standby', 'worker', 'guest']

export function renderStatus(status: ClusterStatus): string {
  const peers = status.peers.toSorted(
    (a, b) => ROLES.indexOf(a.role) - ROLES.indexOf(b.role) || a.address.localeCompare(b.address),
  )
  const rows = peers.map(({ id, address, role, state, pid, slots, busySlots = '', zone }) => [
    id,
    address,
    role,
    state,
    pid,
    slots,
    busySlots,
    zone,
  ])
  return [
    safeLine(headline(status)),
    '',
    ...table([['ID', 'ADDRESS', 'ROLE', 'STATE', 'PID', 'SLOTS', 'BUSY', 'ZONE'], ...rows]),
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

function headline({ master, term, masterForMs = 0, survives, peers }: ClusterStatus): string {
  const { members, guests } = censusOf(peers)
  const alive = `${plural(members.alive, 'peer')} alive${guests > 0 ? `, and ${plural(guests, 'guest')}` : ''}`
  if (master === null) return `No master. ${alive}.`
  const address = peers.find(({ id }) => id === master)?.address ?? master
  const margin =
    survives > 0 ? `the cluster can lose ${survives} more` : 'the cluster cannot afford to lose one'
  return `Master ${address} for ${formatDuration(masterForMs)} (term ${term}). ${alive}; ${margin}.`
}
