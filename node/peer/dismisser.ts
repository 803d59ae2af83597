import { isLive } from '../../election/index.ts'
import { type DismissalCommand, type Dismissals, dismissalOf } from '../../scheduler/index.ts'
import { codedError, type PeerCluster } from './links.ts'

/** The master's part in dismissing peers, for one term. It keeps the log and the members in step. */
export class Dismisser {
  /** The peers about which a command is on its way to the log. */
  private readonly proposed = new Set<string>()

  constructor(
    private readonly cluster: PeerCluster,
    private readonly dismissals: Dismissals,
  ) {
    this.membersChanged()
  }

  /** Safe to repeat. */
  async dismiss(id: string): Promise<void> {
    const member = this.cluster.member(id)
    if (!member) return
    if (isLive(member)) {
      throw codedError('USAGE', `The peer at ${member.address} is up again; repeat the command to retire it`)
    }
    await this.commit(dismissalOf(member))
  }

  membersChanged(): void {
    const { cluster, dismissals, proposed } = this
    if (!cluster.leading) return
    const members = cluster.members()
    for (const member of members) {
      if (member.state === 'dead' && dismissals.covers(member)) cluster.dismiss(member.id)
    }
    for (const command of dismissals.due(members)) {
      // If it fails, the next change of the members or of the master brings it up again.
      if (!proposed.has(command.id)) this.commit(command).catch(() => {})
    }
  }

  private async commit(command: DismissalCommand): Promise<void> {
    this.proposed.add(command.id)
    await this.cluster.propose({ peers: command }).finally(() => this.proposed.delete(command.id))
    this.membersChanged()
  }
}
