import assert from 'node:assert'
import { type Configuration, checkKind, type Entry, type Position, type Snapshot, sizeOf } from './entries.ts'
import type { Persister } from './persister.ts'
import type { Saved } from './saved.ts'

/** One peer's copy of the replicated log, in memory. Every change goes to the persister too. */
export class Log {
  snapshot: Snapshot
  commit: number
  private readonly persister: Persister
  /**
   * The position just before `entries`. It trails the snapshot, so that a standby that lags a little
   * can catch up from entries instead of downloading a snapshot.
   */
  private base: Position
  private entries: Entry[] = []
  /** The snapshot's, then one for each later change. */
  private configurations: Configuration[]

  constructor(persister: Persister, saved: Saved) {
    this.persister = persister
    this.snapshot = saved.snapshot
    this.base = positionOf(saved.snapshot)
    this.configurations = [saved.snapshot.configuration]
    this.commit = Math.max(saved.hardState.commit, saved.snapshot.index)
    for (const entry of saved.entries) this.push(entry)
  }

  get last(): Position {
    return positionOf(this.entries.at(-1) ?? this.base)
  }

  /** A configuration holds from the moment it is in the log, committed or not. */
  get configuration(): Configuration {
    return this.configurations[this.configurations.length - 1]
  }

  get committedConfiguration(): Configuration {
    return this.configurationAt(this.commit)
  }

  get configurationIsCommitted(): boolean {
    return this.configuration.index <= this.commit
  }

  /** Undefined past the end, and where the log was compacted. */
  termAt(index: number): number | undefined {
    return index === this.base.index ? this.base.term : this.entries[index - this.base.index - 1]?.term
  }

  has(position: Position): boolean {
    return this.termAt(position.index) === position.term
  }

  at(index: number): Entry {
    return this.entries[index - this.base.index - 1]
  }

  /** The entries after `index` that fit in `maxBytes`, and at least one if there is any. */
  after(index: number, maxBytes = Number.POSITIVE_INFINITY): Entry[] {
    const start = index - this.base.index
    let end = start
    for (let bytes = 0; end < this.entries.length; end++) {
      bytes += sizeOf(this.entries[end])
      if (bytes > maxBytes && end > start) break
    }
    return this.entries.slice(start, end)
  }

  /** Whatever was at their indexes or later is dropped. */
  append(entries: Entry[]): void {
    const { index } = entries[0]
    assert(index > this.commit, 'a committed entry would be overwritten')
    this.entries.length = index - this.base.index - 1
    while (this.configuration.index >= index) this.configurations.pop()
    for (const entry of entries) this.push(entry)
    this.persister.update({ commit: this.commit }, entries)
  }

  commitTo(index: number): void {
    if (index <= this.commit) return
    assert(index <= this.last.index, 'a committed entry is missing')
    const wasCommitted = this.configurationIsCommitted
    this.commit = index
    // The survivor of a pair must still know after a restart that the pair was committed.
    if (!wasCommitted && this.configurationIsCommitted) this.persister.update({ commit: index })
  }

  /** `data` is the state once the entry at `index` is applied. Of the entries up to there, `trailingBytes` are kept. */
  compact(index: number, data: Uint8Array, trailingBytes: number): void {
    const configuration = this.configurationAt(index)
    this.snapshot = { ...positionOf(this.at(index)), configuration, data }
    this.dropAllBut(trailingBytes)
    this.configurations = this.configurations.slice(this.configurations.indexOf(configuration))
    this.persister.replace(this.saved())
  }

  install(snapshot: Snapshot): void {
    this.snapshot = snapshot
    this.base = positionOf(snapshot)
    this.entries = []
    this.configurations = [snapshot.configuration]
    this.commit = snapshot.index
    this.persister.replace(this.saved())
  }

  saved(): Saved {
    const hardState = { ...this.persister.hardState, commit: this.commit }
    return { hardState, snapshot: this.snapshot, entries: this.after(this.snapshot.index) }
  }

  /** Drops the entries that the snapshot covers, except for the latest that fit in `keptBytes`. */
  private dropAllBut(keptBytes: number): void {
    let bytes = 0
    for (let index = this.snapshot.index; index > this.base.index; index--) {
      bytes += sizeOf(this.at(index))
      if (bytes <= keptBytes) continue
      const base = positionOf(this.at(index))
      this.entries = this.after(index)
      this.base = base
      return
    }
  }

  private push(entry: Entry): void {
    // Checked before it is stored or acknowledged, since some kinds take effect before they are committed.
    checkKind(entry)
    // The bytes come as a view of an encoder's or a socket's buffer, all of which they would keep alive.
    this.entries.push('bytes' in entry ? { ...entry, bytes: new Uint8Array(entry.bytes) } : entry)
    if (entry.kind === 'voters') this.configurations.push({ ...positionOf(entry), ...entry.voters })
  }

  private configurationAt(index: number): Configuration {
    return this.configurations.findLast((each) => each.index <= index) ?? this.snapshot.configuration
  }
}

function positionOf({ index, term }: Position): Position {
  return { index, term }
}
