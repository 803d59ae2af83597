import type { Effect } from './events.ts'
import type { ClusterIdentity } from './log/saved.ts'
import type { View } from './membership/view.ts'
import type { Body, MasterNotice, Message, News } from './messages.ts'
import type { Roster } from './types.ts'

const CARRIES_NOTICE = new Set<Body['type']>(['ping', 'pong', 'welcome', 'heartbeat'])

interface Sender {
  view: View
  cluster(): ClusterIdentity | null
  notice(): MasterNotice | null
  roster(): Roster | undefined
}

/** Addresses a peer's messages, and gathers them with its other effects. */
export class Outbox<Result> {
  /** Messages from this peer to itself, which need no network. */
  readonly loopback: Message[] = []
  private readonly sender: Sender
  private effects: Effect<Result>[] = []

  constructor(sender: Sender) {
    this.sender = sender
  }

  readonly emit = (effect: Effect<Result>): void => {
    this.effects.push(effect)
  }

  readonly send = (id: string, body: Body): void => {
    const member = this.sender.view.get(id)
    if (member) this.dispatch(member.address, id, body)
  }

  readonly sendTo = (address: string, body: Body): void => this.dispatch(address, null, body)

  readonly gossip = (news: News): void => {
    const cluster = this.sender.cluster()
    if (cluster) this.emit({ type: 'gossip', rumour: { clusterId: cluster.id, news } })
  }

  take(): Effect<Result>[] {
    const { effects } = this
    this.effects = []
    return effects
  }

  private dispatch(address: string, to: string | null, body: Body): void {
    const { view, cluster, notice } = this.sender
    const roster = CARRIES_NOTICE.has(body.type) ? this.sender.roster() : undefined
    const message = {
      cluster: cluster(),
      from: view.self,
      to,
      notice: CARRIES_NOTICE.has(body.type) ? notice() : null,
      ...(roster && { roster }),
      body,
    }
    if (address === view.self.address) this.loopback.push(message)
    else this.emit({ type: 'send', address, message })
  }
}
