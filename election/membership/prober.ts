import type { Context } from '../context.ts'
import { PROBE_INTERVAL_MS, PROBE_TIMEOUT_MS, SEARCH_INTERVAL_MS } from '../settings.ts'
import { isLive, type MemberRecord } from './view.ts'

const HELPERS = 3
const UNREACHABLE_TIMEOUT_MS = 200

interface Probe {
  target: MemberRecord
  deadlineMs: number
  askedOthers: boolean
}

/**
 * SWIM's failure detector: ping a member, then ask others to, so that one bad link does not get it suspected.
 */
export class Prober {
  private readonly context: Context
  private readonly onSilence: (member: MemberRecord) => void
  private readonly probes = new Map<string, Probe>()
  /** How often each member's connection has failed since it last answered. */
  private readonly failedConnections = new Map<string, number>()
  /** A shuffled round of the members, so that none goes long without a probe. */
  private round: MemberRecord[] = []
  private lastProbeMs = 0

  constructor(context: Context, onSilence: (member: MemberRecord) => void) {
    this.context = context
    this.onSilence = onSilence
  }

  tick(hasMaster: boolean): void {
    const { clock } = this.context
    for (const probe of this.probes.values()) if (clock.reached(probe.deadlineMs)) this.escalate(probe)
    if (!clock.reached(this.lastProbeMs + (hasMaster ? PROBE_INTERVAL_MS : SEARCH_INTERVAL_MS))) return
    this.lastProbeMs = clock.nowMs
    if (this.round.length === 0) this.round = this.liveOthers(Number.POSITIVE_INFINITY)
    const next = this.round.pop()
    if (next) this.probe(next.id)
  }

  probe(id: string, timeoutMs = PROBE_TIMEOUT_MS): void {
    const target = this.context.view.get(id)
    if (!target || this.probes.has(id)) return
    this.probes.set(id, { target, deadlineMs: this.context.clock.deadline(timeoutMs), askedOthers: false })
    this.context.send(id, { type: 'ping', you: target, onBehalfOf: null })
  }

  /** A probe that is under way carries what this peer said of itself before. */
  probeAfresh(id: string, timeoutMs?: number): void {
    this.probes.delete(id)
    this.probe(id, timeoutMs)
  }

  awaits(id: string): boolean {
    return this.probes.has(id)
  }

  answered(id: string): void {
    this.probes.delete(id)
    this.failedConnections.delete(id)
  }

  connectionFailed(id: string): void {
    const failures = (this.failedConnections.get(id) ?? 0) + 1
    this.failedConnections.set(id, failures)
    if (failures === 1) this.probeAfresh(id, UNREACHABLE_TIMEOUT_MS)
  }

  /** Its connection broke, and so did the next. */
  isUnreachable(id: string): boolean {
    return (this.failedConnections.get(id) ?? 0) > 1
  }

  private escalate(probe: Probe): void {
    const { target } = probe
    if (probe.askedOthers || !isLive(target)) {
      this.probes.delete(target.id)
      this.onSilence(target)
      return
    }
    probe.askedOthers = true
    const timeoutMs = this.isUnreachable(target.id) ? UNREACHABLE_TIMEOUT_MS : PROBE_TIMEOUT_MS
    probe.deadlineMs = this.context.clock.deadline(timeoutMs)
    this.context.send(target.id, { type: 'ping', you: target, onBehalfOf: null })
    for (const helper of this.liveOthers(HELPERS, target.id)) {
      this.context.send(helper.id, { type: 'ping-req', member: target })
    }
  }

  private liveOthers(count: number, except?: string): MemberRecord[] {
    const { view, random } = this.context
    const candidates = view.others().filter((member) => isLive(member) && member.id !== except)
    return random.sample(candidates, count)
  }
}
