import {
  type CommandResult,
  Namespace,
  type NamespaceCommand,
  type NamespaceSnapshot,
} from '../storage/index.ts'
import { History } from './history/history.ts'
import type { Effects, TableCommand } from './table/commands.ts'
import { Table, type TableSnapshot } from './table/table.ts'

export type Command = { jobs: TableCommand } | { namespace: NamespaceCommand }

interface Snapshot {
  namespace: NamespaceSnapshot
  table: TableSnapshot
}

/** All that the log replicates: the store's namespace and the task table. */
export class ReplicatedState {
  readonly namespace = new Namespace()
  readonly table = new Table(this.namespace)
  readonly history = new History(this.table)

  /** Throws on an entry that it does not know, which stops the peer. */
  apply(command: Command): Effects | CommandResult {
    if ('namespace' in command) return this.namespace.apply(command.namespace)
    if (!('jobs' in command)) throw new Error(`the entry "${Object.keys(command)}" is of no known kind`)
    const effects = this.table.apply(command.jobs)
    this.history.note(command.jobs, effects)
    return effects
  }

  snapshot(): Snapshot {
    return { namespace: this.namespace.snapshot(), table: this.table.snapshot() }
  }

  restore(snapshot: Snapshot | undefined): void {
    this.namespace.restore(snapshot?.namespace)
    this.table.restore(snapshot?.table)
    this.history.clear()
  }
}
