// Where the queries of `mrpeer sql` run: on a cluster, or on this machine.

import { local } from '../../client/local.ts'
import type { Client, QueryText } from '../../client/types.ts'
import { MrpeerError } from '../../errors.ts'
import type { SqlFlags } from '../commands/flags.ts'
import { note } from '../terminal.ts'

const STORE = 'mr:'

/** Opens each kind of client when it is first needed, and keeps it warm for later queries. */
export class Clients {
  #local?: Promise<Client>
  #cluster?: Promise<Client>

  constructor(private readonly flags: SqlFlags) {}

  async for(query: QueryText): Promise<Client> {
    if (await needsCluster(query, this.flags)) {
      // A cluster that was out of reach for one query is tried again for the next.
      this.#cluster = this.#cluster?.catch(() => this.#connect()) ?? this.#connect()
      return this.#cluster
    }
    const { slots, sequential, onlyMaps } = this.flags
    this.#local ??= local({ slots, sequential, onlyMaps, onLog: (_stream, text) => note(text.trimEnd()) })
    return this.#local
  }

  async close(): Promise<void> {
    for (const opening of await Promise.allSettled([this.#local, this.#cluster]))
      if (opening.status === 'fulfilled') await opening.value?.close()
  }

  async #connect(): Promise<Client> {
    const { connect } = await import('../../client/connect.ts')
    return connect({ peers: this.flags.peer, willSubmit: true })
  }
}

/** Whether a peer is named, or a path is in the store. If so, options that are for this machine are refused. */
export async function needsCluster(query: QueryText, flags: SqlFlags): Promise<boolean> {
  const isNeeded =
    Boolean(flags.peer ?? process.env.MRPEER_PEER) ||
    [flags.output, ...Object.values(flags.table ?? {})].some(isStored) ||
    (await readsStore(query, flags))
  if (!isNeeded) return false
  const forHere = { '--slots': flags.slots, '--sequential': flags.sequential, '--only-maps': flags.onlyMaps }
  for (const [flag, value] of Object.entries(forHere)) {
    if (value)
      throw new MrpeerError(
        'USAGE',
        `${flag} is for this machine, and the query runs on a cluster; leave it out`,
      )
  }
  return true
}

async function readsStore({ text, source, session = [] }: QueryText, flags: SqlFlags): Promise<boolean> {
  const params = Object.entries(flags.param ?? {})
  // Only DuckDB can tell a path from other text, and it is slow to load.
  if (![text, ...session, ...params.flat()].some((each) => each.includes(STORE))) return false
  const { pathsOf } = await import('../../../jobs/sql/script.ts')
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions()
  const tables = Object.entries(flags.table ?? {})
  return (await pathsOf({ text, source, session, tables, params, timeZone })).some(isStored)
}

function isStored(path: string | undefined): boolean {
  return path?.startsWith(STORE) ?? false
}
