import { censusOf } from '../../display/census.ts'
import type { Overview } from '../views.ts'

/** A value that is not known is left out, and never given as 0. */
type Value = number | boolean | undefined
type Metric = [name: string, help: string, value: Value | Record<string, number>]

/** Prometheus's text format. A record is split by the label `state`, so no user's text is ever a label. */
export function renderMetrics(overview: Overview): string {
  return [...clusterMetrics(overview), ...peerMetrics(overview)].map(render).join('')
}

function clusterMetrics(overview: Overview): Metric[] {
  const { master, term, masterSince, survives, peers, problems, jobs, waitingTasks } = overview
  const { members, guests, slots, busySlots } = censusOf(peers)
  const ifMaster = (value: number): Value => (master === null ? undefined : value)
  return [
    ['mrpeer_has_master', 'Whether a master answers this peer', master !== null],
    ['mrpeer_term', "The master's term, which rises with each election", ifMaster(term)],
    ['mrpeer_master_since_seconds', 'When the master was elected', ifMaster(masterSince / 1000)],
    ['mrpeer_survives', 'How many more peers can be lost at once', survives],
    ['mrpeer_problems', 'How many problems mrpeer status lists', problems.length],
    ['mrpeer_peers', "The cluster's peers, without its guests", members],
    ['mrpeer_guests', 'The guests that are in touch with the master', ifMaster(guests)],
    ['mrpeer_slots', 'The slots of the live peers', slots],
    ['mrpeer_busy_slots', 'Those in use', ifMaster(busySlots)],
    ['mrpeer_waiting_tasks', 'Tasks that wait only for a slot', waitingTasks],
    ['mrpeer_jobs', 'The jobs that the cluster remembers', jobs?.counts],
  ]
}

function peerMetrics({ peers, askedPeer }: Overview): Metric[] {
  const { role, slots, busySlots, lag, vitals } = peers.find(({ id }) => id === askedPeer) ?? {}
  return [
    ['mrpeer_peer_is_master', 'Whether this peer is the master', role === 'master'],
    ['mrpeer_peer_slots', "This peer's slots", slots],
    ['mrpeer_peer_busy_slots', 'Those in use', busySlots],
    ['mrpeer_peer_lag_entries', 'Entries of the log that this standby has yet to sync', lag],
    ['mrpeer_peer_disk_free_bytes', "Free space on the disk of this peer's folder", vitals?.disk.freeBytes],
    ['mrpeer_peer_disk_size_bytes', 'The size of that disk', vitals?.disk.totalBytes],
    ['process_resident_memory_bytes', "This peer's memory, without its tasks", vitals?.memoryBytes],
    ['process_cpu_seconds_total', "This peer's CPU time, without its tasks", vitals?.cpuSeconds],
  ]
}

function render([name, help, value]: Metric): string {
  if (value === undefined) return ''
  const samples =
    typeof value === 'object'
      ? Object.entries(value).map(([state, count]) => `${name}{state="${state}"} ${count}`)
      : [`${name} ${Number(value)}`]
  const type = name.endsWith('_total') ? 'counter' : 'gauge'
  return `# HELP ${name} ${help}.\n# TYPE ${name} ${type}\n${samples.join('\n')}\n`
}
