import {
  type CommandResult,
  Namespace,
  type NamespaceCommand,
  type NamespaceSnapshot,
} from '../storage/index.ts'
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

  apply(command: Command): Verdict | CommandResult {
    return 'table' in command ? this.table.apply(command.table) : this.namespace.apply(command.namespace)
  }

  snapshot(): Snapshot {
    return { namespace: this.namespace.snapshot(), table: this.table.snapshot() }
  }

  restore(snapshot: Snapshot | undefined): void {
    this.namespace.restore(snapshot?.namespace)
    this.table.restore(snapshot?.table)
  }
}
