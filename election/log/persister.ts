import { type Entry, overwrite } from './entries.ts'
import { afterWrite, type HardState, type Saved, type Write } from './saved.ts'

/** Gathers changes into one write at a time, and holds back what relies on them until they are synced. */
export class Persister {
  /** As they will be once everything is written. */
  hardState: Readonly<HardState>
  private next: Write | undefined
  private awaitingNext: (() => void)[] = []
  private awaitingCurrent: (() => void)[] | undefined

  constructor(hardState: HardState) {
    this.hardState = hardState
  }

  get syncing(): boolean {
    return this.next !== undefined || this.awaitingCurrent !== undefined
  }

  update(hardState: Partial<HardState>, entries: Entry[] = []): void {
    this.hardState = { ...this.hardState, ...hardState }
    this.next ??= { type: 'amend', hardState: {}, entries: [] }
    if (this.next.type === 'replace') {
      afterWrite(this.next.saved, { type: 'amend', hardState, entries })
    } else {
      Object.assign(this.next.hardState, hardState)
      overwrite(this.next.entries, entries)
    }
  }

  replace(saved: Saved, setAside = false): void {
    this.hardState = saved.hardState
    const alreadyAside = this.next?.type === 'replace' && this.next.setAside
    const copy = { ...saved, entries: [...saved.entries] }
    this.next = { type: 'replace', saved: copy, setAside: setAside || alreadyAside }
  }

  /** Runs the action once every change so far is on disk, which may be now. */
  afterSync(action: () => void): void {
    if (this.next) this.awaitingNext.push(action)
    else if (this.awaitingCurrent) this.awaitingCurrent.push(action)
    else action()
  }

  /** Forgets the actions that wait for a sync. When the peer changes cluster, they belong to the old one. */
  dropWaiting(): void {
    this.awaitingNext = []
    this.awaitingCurrent &&= []
  }

  startWrite(): Write | undefined {
    const write = this.next
    if (!write || this.awaitingCurrent) return undefined
    this.awaitingCurrent = this.awaitingNext
    this.awaitingNext = []
    this.next = undefined
    return write
  }

  finishWrite(): void {
    const actions = this.awaitingCurrent ?? []
    this.awaitingCurrent = undefined
    for (const action of actions) action()
  }
}
