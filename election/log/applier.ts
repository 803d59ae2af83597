import { codec } from '../codec.ts'
import type { StateMachine } from '../types.ts'
import { type Entry, type Payload, sizeOf } from './entries.ts'
import type { Log } from './log.ts'

/** Cuts an encoded command into entries that each fit in a message. */
export function payloadsOf(command: Uint8Array, partBytes: number): Payload[] {
  const payloads: Payload[] = []
  for (let start = 0; start < command.length; start += partBytes) {
    const end = start + partBytes
    payloads.push({ kind: end < command.length ? 'part' : 'command', bytes: command.subarray(start, end) })
  }
  return payloads
}

/** Feeds committed commands to the state machine, and compacts the log behind it. */
export class Applier<Command, Result> {
  private readonly log: Log
  private readonly machine: StateMachine<Command, Result>
  private readonly compactionBytes: number
  private applied = 0
  private bytesSinceSnapshot = 0
  private parts: Uint8Array[] = []

  constructor(log: Log, machine: StateMachine<Command, Result>, compactionBytes: number) {
    this.log = log
    this.machine = machine
    this.compactionBytes = compactionBytes
    this.restore()
  }

  catchUp(onResult: (entry: Entry, result: Result) => void): void {
    if (this.applied < this.log.snapshot.index) this.restore()
    while (this.applied < this.log.commit) {
      const entry = this.log.at(++this.applied)
      this.bytesSinceSnapshot += sizeOf(entry)
      if ('bytes' in entry) this.parts.push(entry.bytes)
      if (entry.kind === 'command')
        onResult(entry, this.machine.apply(codec.unpack(Buffer.concat(this.parts))))
      // A new master's first entry thus drops the parts of a command that its predecessor left unfinished.
      if (entry.kind !== 'part') this.parts = []
    }
    this.compactIfDue()
  }

  private restore(): void {
    const { index, data } = this.log.snapshot
    // A copy, since the machine may keep and change the bytes that it is given.
    this.machine.restore(data.length > 0 ? codec.unpack(Buffer.from(data)) : undefined)
    this.applied = index
    this.bytesSinceSnapshot = 0
    this.parts = []
  }

  private compactIfDue(): void {
    const dueBytes = Math.max(this.compactionBytes, this.log.snapshot.data.length)
    // A snapshot in the middle of a command would lose its first parts.
    if (this.bytesSinceSnapshot < dueBytes || this.parts.length > 0) return
    this.log.compact(this.applied, codec.pack(this.machine.snapshot()))
    this.bytesSinceSnapshot = 0
  }
}
