import {
  type CommandResult,
  Namespace,
  type NamespaceCommand,
  type NamespaceSnapshot,
} from '../storage/index.ts'
import { type DismissalCommand, Dismissals, type DismissalsSnapshot } from './dismissals.ts'
import { History, type HistoryCommand, type HistorySnapshot } from './history/history.ts'
import type { Effects, TableCommand } from './table/commands.ts'
import { JobRegistry } from './table/registry.ts'
import { Table, type TableSnapshot } from './table/table.ts'
import {
  isOldSnapshot,
  type OldCommand,
  type OldJobs,
  type OldSnapshot,
  OldTable,
  upgradeSnapshot,
} from './upgrade/old-table.ts'

export type Command =
  | { jobs: TableCommand }
  | { namespace: NamespaceCommand }
  | { peers: DismissalCommand }
  | { history: HistoryCommand }

interface Snapshot {
  namespace: NamespaceSnapshot
  table: TableSnapshot
  /** A snapshot can fall among the entries from before an upgrade, and then has to carry their jobs. */
  oldJobs?: OldJobs
  dismissals?: DismissalsSnapshot
  history?: HistorySnapshot
}

type StoredSnapshot = Omit<Snapshot, 'table'> & { table: TableSnapshot | OldSnapshot }

/** All that the log replicates: the store's namespace, the task table, which peers are gone for good, and the history. */
export class ReplicatedState {
  readonly namespace = new Namespace()
  private readonly registry = new JobRegistry(this.namespace)
  readonly oldTable = new OldTable(this.namespace, this.registry)
  readonly table = new Table(this.namespace, this.registry, this.oldTable)
  readonly history = new History(this.table)
  readonly dismissals = new Dismissals()

  /** Throws on an entry that it does not know, which stops the peer. */
  apply(command: Command | { table: OldCommand }): Effects | CommandResult {
    if ('namespace' in command) return this.namespace.apply(command.namespace)
    if ('peers' in command) {
      this.dismissals.apply(command.peers)
      return {}
    }
    if ('history' in command) {
      this.history.apply(command.history)
      return {}
    }
    if ('table' in command) {
      this.oldTable.apply(command.table)
      return {}
    }
    if (!('jobs' in command)) throw new Error(`the entry "${Object.keys(command)}" is of no known kind`)
    this.oldTable.giveWayTo(command.jobs)
    const effects = this.table.apply(command.jobs)
    this.history.note(command.jobs, effects)
    return effects
  }

  snapshot(): Snapshot {
    return {
      namespace: this.namespace.snapshot(),
      table: this.table.snapshot(),
      oldJobs: this.oldTable.snapshot(),
      dismissals: this.dismissals.snapshot(),
      history: this.history.snapshot(),
    }
  }

  /** Files and tasks are all that can make a snapshot large. */
  itemCount(): number {
    let count = this.namespace.fileCount
    for (const { spec, steps } of this.table.running()) {
      count += spec.files.length
      for (const { tasks } of steps) count += tasks.map.length + tasks.reduce.length
    }
    return count
  }

  restore(stored: StoredSnapshot | undefined): void {
    this.namespace.restore(stored?.namespace)
    const snapshot = stored && upgraded(stored)
    this.table.restore(snapshot?.table)
    this.oldTable.restore(snapshot?.oldJobs)
    this.dismissals.restore(snapshot?.dismissals)
    this.history.restore(snapshot?.history)
  }
}

function upgraded({ table, ...rest }: StoredSnapshot): Snapshot {
  return { ...rest, ...(isOldSnapshot(table) ? upgradeSnapshot(table) : { table }) }
}
