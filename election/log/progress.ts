import type { Append, SnapshotChunk, ToMaster } from '../messages.ts'
import { type Snapshot, sizeOf } from './entries.ts'
import type { Log } from './log.ts'

const MOST_APPENDS_IN_FLIGHT = 3

/**
 * What the master knows of one follower's log, and what to send it next. A follower that keeps up is sent a new
 * entry before it has answered for the last, or over a long link that entry would wait two round trips. Few
 * messages are in flight, so whatever is proposed beyond them shares the next message and the next sync.
 */
export class Progress {
  /** The follower has synced the master's log up to here. */
  match = 0
  /** How far it knows the log to be committed. */
  commit = 0
  /** The last round of heartbeats that it answered. */
  round = 0
  private previousIndex: number
  private sentInRound: number | undefined
  /** Where each unanswered append ends. Empty unless the follower keeps up, and so may be sent more. */
  private inFlight: number[] = []
  private upload: { snapshot: Snapshot; offset: number } | undefined

  constructor(lastIndex: number) {
    this.previousIndex = lastIndex
  }

  next(log: Log, round: number, maxBytes: number): Append | SnapshotChunk | undefined {
    if (this.match === log.last.index) return undefined
    if (this.sentInRound !== undefined) return this.nextAhead(log, maxBytes)
    this.sentInRound = round
    this.inFlight = []
    const index = this.previousIndex
    const term = log.termAt(index)
    if (term === undefined) return this.nextChunk(log, maxBytes)
    const entries = log.after(index, maxBytes)
    if (index === this.match && index + entries.length === log.last.index) this.inFlight = [log.last.index]
    return { type: 'append', previous: { index, term }, entries, commit: log.commit }
  }

  /**
   * A duplicate answer must change nothing. If it caused a message, that would be answered too, and so on for
   * ever.
   */
  hear(answer: ToMaster): void {
    switch (answer.type) {
      case 'appended':
        if (answer.index <= this.match) return
        this.match = answer.index
        this.inFlight = this.inFlight.filter((end) => end > answer.index)
        if (this.inFlight.length > 0) this.previousIndex = answer.index
        else this.resumeAfter(answer.index)
        return
      case 'mismatch':
        if (answer.previousIndex === this.previousIndex)
          this.resumeAfter(Math.max(this.match, answer.retryAfter))
        return
      case 'snapshot-progress':
        if (answer.index !== this.upload?.snapshot.index || answer.receivedBytes === this.upload.offset)
          return
        this.upload.offset = answer.receivedBytes
        this.sentInRound = undefined
        return
      case 'renewed':
        this.round = Math.max(this.round, answer.round)
        this.commit = answer.commit
        if (answer.lostEntries) this.match = 0
        // The follower answered a later heartbeat and is not syncing, so our message was lost: send it again.
        // Resending on a timer instead would flood a slow link or disk.
        if (!answer.syncing && answer.round > (this.sentInRound ?? 0)) this.sentInRound = undefined
    }
  }

  /** Only what is small goes ahead, so that a slow link has little more to carry before the next heartbeat. */
  private nextAhead(log: Log, maxBytes: number): Append | undefined {
    const index = this.inFlight.at(-1) ?? log.last.index
    const term = log.termAt(index)
    if (index === log.last.index || term === undefined || this.inFlight.length === MOST_APPENDS_IN_FLIGHT)
      return undefined
    const entries = log.after(index, maxBytes)
    if (entries.reduce((sum, entry) => sum + sizeOf(entry), 0) > maxBytes / MOST_APPENDS_IN_FLIGHT)
      return undefined
    this.inFlight.push(index + entries.length)
    return { type: 'append', previous: { index, term }, entries, commit: log.commit }
  }

  private resumeAfter(index: number): void {
    this.previousIndex = index
    this.sentInRound = undefined
    this.upload = undefined
  }

  private nextChunk(log: Log, maxBytes: number): SnapshotChunk {
    this.upload ??= { snapshot: log.snapshot, offset: 0 }
    const { offset, snapshot } = this.upload
    const { data, ...of } = snapshot
    const bytes = data.subarray(offset, offset + maxBytes)
    return { type: 'snapshot', of, offset, totalBytes: data.length, bytes }
  }
}
