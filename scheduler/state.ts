import {
  type CommandResult,
  Namespace,
  type NamespaceCommand,
  type NamespaceSnapshot,
} from '../storage/index.ts'
import { History } from './history/history.ts'
import type { TableCommand, Verdict } from './table/commands.ts'
import { Table, type TableSnapshot } from './table/table.ts'

export type Command = { table: TableCommand } | { namespace: NamespaceCommand }

interface Snapshot {
  namespace: NamespaceSnapshot
  table: TableSnapshot
}

/** All that the log replicates: the store's namespace and the task table. */
export class ReplicatedState {
  readonly namespace = new Namespace()
  readonly table = new Table(this.namespace)
  readonly history = new History(this.table)

  apply(command: Command): Verdict | CommandResult {
    if ('namespace' in command) return this.namespace.apply(command.namespace)
    const verdict = this.table.apply(command.table)
    this.history.note(command.table, verdict)
    return verdict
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
