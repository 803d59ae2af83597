import type { Append, Heartbeat, SnapshotChunk, ToMaster } from '../messages.ts'
import type { Log } from './log.ts'

interface Download {
  term: number
  index: number
  data: Uint8Array
  receivedBytes: number
}

/** The receiving end of replication. */
export class Follower {
  private readonly log: Log
  private download: Download | undefined

  constructor(log: Log) {
    this.log = log
  }

  heartbeat({ round, commit, match }: Heartbeat, syncing: boolean): ToMaster {
    const { log } = this
    // We lack entries that we acknowledged, so the disk lost synced data or someone cut the file. The master
    // must send them again.
    const lostEntries = match.index > log.commit && !log.has(match)
    // Past `match`, our entries may not be the master's.
    if (!lostEntries) log.commitTo(Math.min(commit, match.index))
    return { type: 'renewed', round, commit: log.commit, syncing, lostEntries }
  }

  append({ previous, entries, commit }: Append): ToMaster {
    const { log } = this
    if (previous.index < log.commit) return { type: 'appended', index: log.commit }
    if (!log.has(previous)) {
      const retryAfter = previous.index > log.last.index ? log.last.index : log.commit
      return { type: 'mismatch', previousIndex: previous.index, retryAfter }
    }
    // Only a conflict truncates: a delayed message must not undo entries that were acknowledged since.
    const firstNew = entries.findIndex((entry) => !log.has(entry))
    if (firstNew >= 0) log.append(entries.slice(firstNew))
    const index = previous.index + entries.length
    // What lies past `index` may be left over from another master.
    log.commitTo(Math.min(commit, index))
    return { type: 'appended', index }
  }

  receiveChunk({ of, offset, totalBytes, bytes, term }: SnapshotChunk & { term: number }): ToMaster {
    const { index } = of
    // Installing would drop the entries after it, which may have been acknowledged.
    if (index <= this.log.commit || this.log.has(of)) return { type: 'appended', index }
    // Two masters may encode one state differently, so their chunks are never mixed.
    if (this.download?.term !== term || this.download.index !== index) {
      this.download = { term, index, data: Buffer.alloc(totalBytes), receivedBytes: 0 }
    }
    const { download } = this
    if (offset === download.receivedBytes) {
      download.data.set(bytes, offset)
      download.receivedBytes += bytes.length
    }
    const { receivedBytes, data } = download
    if (receivedBytes < totalBytes) return { type: 'snapshot-progress', index, receivedBytes }
    this.download = undefined
    this.log.install({ ...of, data })
    return { type: 'appended', index }
  }
}
