// Notices when the job's code configures a value that is made anew, as in `client.setUrl(url)` or `configure(client)`.
// Where twin-state.ts cannot send the change, a task's twin would lack it. Repeating the call in every task could
// repeat whatever else it does, so such a value is refused.

import { EventEmitter } from 'node:events'
import type { Baseline } from './baseline.ts'
import { type Heap, isObject } from './heap.ts'
import type { Keys } from './outline.ts'
import { changedParts, hasMethod, type State, type TwinStates } from './twin-state.ts'

/** A value with this many objects and items is too slow to compare at every call of a loop. */
const LARGE_STATE = 2000
const { on, once, emit } = EventEmitter.prototype
/** Listeners are sent anyway. */
const SENT_ANYWAY: unknown[] = [on, once, emit]

export interface Call {
  twins: object[]
  /** How many values had been made on first use. In `client().setUrl(url)`, one more is made during the call. */
  madeBefore: number
}

export class Calls {
  /** The packages' functions that the job's code has called, and the objects that those have as `this`. */
  readonly inPackages = new Set<object>()
  private readonly firstChanges = new Map<object, number>()
  /** What each value held when the latest call on it began or ended. */
  private readonly snapshots = new Map<object, State>()
  /** The positions of the calls that have ended without a promise. */
  private readonly synchronous = new Set<number>()
  /** Large values that will be compared once after a run of such calls, each with the position of the first. */
  private readonly deferred = new Map<object, number>()
  private readonly madeOnUse: object[] = []
  private readonly twinsWithin = new Map<object, object[]>()

  /** `isTwin` says whether a package made a value, and each task makes its own. */
  constructor(
    private readonly heap: Heap,
    private readonly baseline: Baseline,
    private readonly twinStates: TwinStates,
    private readonly isTwin: (value: object) => boolean,
  ) {}

  /** The position of the first call that changed an object, which may be a part of such a value. */
  changeTo(part: object): number | undefined {
    for (const twin of this.deferred.keys()) this.update(twin, this.deferred.get(twin))
    return this.firstChanges.get(part)
  }

  /** The job's code has got a value that is made on first use. */
  adopt(twin: object): void {
    this.madeOnUse.push(twin)
    this.update(twin, undefined)
  }

  begin(position: number, roots: unknown[], chains: Keys[]): Call | undefined {
    // Most calls end here, and a loop may make millions.
    if (chains[0].length === 0 && this.heap.authorOf(roots[0]) === 'job') return undefined
    if (!roots.some(this.mayLeadToTwin)) return undefined
    const followed = roots.map((root, at) => this.follow(root, chains[at]))
    const [{ twins: receivers, value: callee, holder }] = followed
    // The job's own functions report their own calls.
    if (SENT_ANYWAY.includes(callee) || this.heap.authorOf(callee) === 'job') return undefined
    if (receivers.length === 0) this.notePackageCall(callee, holder)
    const twins = new Set(followed.flatMap((each) => each.twins))
    const compared = [...twins].filter((twin) => this.prepare(twin, position))
    return { twins: compared, madeBefore: this.madeOnUse.length }
  }

  end({ twins, madeBefore }: Call, result: unknown, position: number): void {
    // A call that gives a promise is I/O, such as a query, and what it has changed so far is the value's own bookkeeping.
    const isSynchronous = !hasMethod(result, 'then')
    if (isSynchronous) this.synchronous.add(position)
    for (const twin of [...twins, ...this.madeOnUse.slice(madeBefore)])
      this.update(twin, isSynchronous ? position : undefined)
  }

  /** Says whether the value is to be compared when this call ends. */
  private prepare(twin: object, position: number): boolean {
    const isRepeat = this.synchronous.has(position)
    if (isRepeat && this.deferred.has(twin)) return false
    const state = this.update(twin, this.deferred.get(twin))
    const size = [...state.values()].reduce(
      (sum, { items, properties }) => sum + 1 + items.length + properties.length,
      0,
    )
    // A connection changes its owner between calls, which a later comparison would blame on them.
    const isConnected = this.twinStates.hasConnected(twin)
    if (isRepeat && size >= LARGE_STATE && !isConnected) this.deferred.set(twin, position)
    return !this.deferred.has(twin)
  }

  /** Takes a new snapshot. What has changed since the last is blamed on the call at `position`, if one is given. */
  private update(twin: object, position: number | undefined): State {
    const before = this.snapshots.get(twin)
    const state = this.twinStates.snapshotOf(twin)
    this.snapshots.set(twin, state)
    this.deferred.delete(twin)
    if (!before || position === undefined) return state
    for (const part of changedParts(before, state)) {
      const changed = this.baseline.has(part) ? part : twin
      if (!this.firstChanges.has(changed)) this.firstChanges.set(changed, position)
    }
    return state
  }

  private readonly mayLeadToTwin = (value: unknown): boolean => {
    if (!isObject(value)) return false
    const { baseline } = this
    return (
      value === globalThis ||
      baseline.linksOf(value).length > 0 ||
      Boolean(baseline.packaged(value)) ||
      this.isTwin(value)
    )
  }

  /** Where a chain leads, and the values that are made anew which it meets or may meet. */
  private follow(root: unknown, keys: Keys): { twins: object[]; value?: unknown; holder?: object } {
    let twins: object[] = []
    let holder: object | undefined
    let value = root
    for (const key of keys) {
      if (!isObject(value)) return { twins }
      if (twins.length === 0 && this.isTwin(value)) twins = [value]
      if (key === null) {
        if (twins.length === 0)
          twins = [...this.within(value), ...(typeof value === 'function' ? this.madeOnUse : [])]
        // A chain of calls most often stays with one object, as `on` does.
        const method = keys.at(-1)
        return { twins, value: method && twins[0] && this.heap.memberOf(twins[0], method).member }
      }
      holder = value
      value = this.heap.memberOf(value, key).member
    }
    const isCalledTwin = twins.length === 0 && isObject(value) && this.isTwin(value)
    return { twins: isCalledTwin ? [value as object] : twins, value, holder }
  }

  private within(root: object): object[] {
    const { baseline } = this
    if (!baseline.has(root)) return []
    let twins = this.twinsWithin.get(root)
    if (twins) return twins
    twins = []
    const reached = new Set([root])
    for (const value of reached) {
      if (this.isTwin(value)) twins.push(value)
      else for (const [, child] of baseline.linksOf(value)) reached.add(child)
    }
    this.twinsWithin.set(root, twins)
    return twins
  }

  private notePackageCall(callee: unknown, holder: object | undefined): void {
    const { baseline, heap } = this
    if (!isObject(callee) || !baseline.packaged(callee)) return
    this.inPackages.add(callee)
    const { keys, methods } = heap.recorder.closures.get(callee)?.site.self ?? {}
    const usesThis = keys?.length !== 0 || methods?.length !== 0
    if (usesThis && holder && baseline.packaged(holder)) this.inPackages.add(holder)
  }
}
