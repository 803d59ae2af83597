import { codec, piecesOf } from '../codec.ts'
import { UnreadableLogError } from '../errors.ts'
import type { Sizes } from '../settings.ts'
import type { StateMachine } from '../types.ts'
import { type Entry, type EntryContent, sizeOf } from './entries.ts'
import type { Log } from './log.ts'

/** How much of a snapshot is encoded in one go, in messages' worth: some tens of milliseconds of work. */
const SLICE_MESSAGES = 4
/** However small a snapshot is, this share of the entries that made it due is kept behind it. */
const TRAILING_SHARE = 1 / 4

/** Cuts an encoded command into entries that each fit in a message. */
export function splitCommand(command: Uint8Array, partBytes: number): EntryContent[] {
  const contents: EntryContent[] = []
  for (let start = 0; start < command.length; start += partBytes) {
    const end = start + partBytes
    contents.push({ kind: end < command.length ? 'part' : 'command', bytes: command.subarray(start, end) })
  }
  return contents
}

/** Feeds committed commands to the state machine, and compacts the log behind it. */
export class Applier<Command, Result> {
  private readonly log: Log
  private readonly machine: StateMachine<Command, Result>
  private readonly sizes: Sizes
  private applied = 0
  private bytesSinceSnapshot = 0
  /** What the machine counted at the latest snapshot. */
  private snapshotItems = 0
  private parts: Uint8Array[] = []
  /** A large snapshot is encoded over many calls, so that the lease is renewed between them. */
  private draft?: { slices: Uint8Array[]; rest: Iterator<Uint8Array> }

  constructor(log: Log, machine: StateMachine<Command, Result>, sizes: Sizes) {
    this.log = log
    this.machine = machine
    this.sizes = sizes
    this.restore()
  }

  get isCurrent(): boolean {
    return this.applied === this.log.commit
  }

  catchUp(onResult: (entry: Entry, result: Result) => void): void {
    if (this.applied < this.log.snapshot.index) this.restore()
    // The snapshot being encoded shares objects with the machine, so no entry is applied until it is
    // finished.
    this.extendDraft()
    if (this.draft) return
    while (this.applied < this.log.commit) {
      const entry = this.log.at(++this.applied)
      this.bytesSinceSnapshot += sizeOf(entry)
      if ('bytes' in entry) this.parts.push(entry.bytes)
      if (entry.kind === 'command') onResult(entry, this.applyCommand(entry.index))
      // Any other entry ends a run of parts. So a new master's first entry discards the parts of a command
      // that its predecessor left unfinished.
      if (entry.kind !== 'part') this.parts = []
    }
    this.compactIfDue()
  }

  private applyCommand(index: number): Result {
    try {
      return this.machine.apply(codec.unpack(Buffer.concat(this.parts)))
    } catch (error) {
      throw new UnreadableLogError(`entry ${index}`, error)
    }
  }

  private restore(): void {
    const { index, data } = this.log.snapshot
    try {
      // A copy, since the machine may keep and change the bytes that it is given.
      this.machine.restore(data.length > 0 ? codec.unpack(Buffer.from(data)) : undefined)
    } catch (error) {
      throw new UnreadableLogError(`the snapshot at entry ${index}`, error)
    }
    this.applied = index
    this.bytesSinceSnapshot = 0
    this.snapshotItems = this.itemCount()
    this.parts = []
    this.draft = undefined
  }

  private compactIfDue(): void {
    const staleBytes = this.staleSnapshotBytes()
    const dueBytes = Math.max(this.sizes.compactionBytes, this.log.snapshot.data.length - staleBytes)
    // A snapshot in the middle of a command would lose its first parts.
    if (this.bytesSinceSnapshot + staleBytes < dueBytes || this.parts.length > 0) return
    this.draft = { slices: [], rest: piecesOf(this.machine.snapshot()) }
    this.bytesSinceSnapshot = 0
    this.snapshotItems = this.itemCount()
    this.extendDraft()
  }

  /** An estimate of how much of a large snapshot describes items that are gone. */
  private staleSnapshotBytes(): number {
    const { length } = this.log.snapshot.data
    if (length < this.sizes.compactionBytes || this.snapshotItems === 0) return 0
    return length * Math.max(0, 1 - this.itemCount() / this.snapshotItems)
  }

  private itemCount(): number {
    return this.machine.itemCount?.() ?? 0
  }

  private extendDraft(): void {
    if (!this.draft) return
    const { slices, rest } = this.draft
    const pieces: Uint8Array[] = []
    for (let bytes = 0; bytes < SLICE_MESSAGES * this.sizes.messageBytes; ) {
      const { done, value } = rest.next()
      if (done) {
        const data = Buffer.concat([...slices, ...pieces])
        // A standby that lacks more entries than this is served as cheaply by the snapshot.
        const trailingBytes = Math.max(data.length, TRAILING_SHARE * this.sizes.compactionBytes)
        this.log.compact(this.applied, data, trailingBytes)
        this.draft = undefined
        return
      }
      pieces.push(value)
      bytes += value.length
    }
    slices.push(Buffer.concat(pieces))
  }
}
