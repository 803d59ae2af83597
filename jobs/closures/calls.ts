// Notices when the job's code configures a value that is made anew, as in `client.setUrl(url)`. A task's twin would
// lack the change, and repeating the call in every task could repeat whatever else it does, so such a value is refused.

import { EventEmitter } from 'node:events'
import { differenceOf, findProperty, forEachEdge, isSameList, snapshot } from './edges.ts'
import { type Contents, type Heap, isObject } from './heap.ts'
import type { CallListener } from './recorder.ts'
import type { Unbundled } from './unbundled.ts'

/** What a method is called on, and all that it held before the call. */
interface MethodCall {
  receiver: object
  before: Map<object, Contents>
}

/** A call to a module whose state cannot be seen is known only by that module's place. */
type Call = MethodCall | string

interface CallRules {
  /** Whether a package made the value, and each task makes its own. */
  isPackageTwin(value: object): boolean
  /** Whether it is such a value, or a plain object whose methods are, as a package's factory gives. */
  holdsPackageTwin(value: object): boolean
  /** Whether changes to the value reach the tasks in some other way. */
  travels(value: object): boolean
}

export class Calls implements CallListener<Call> {
  private readonly firstChanges = new Map<object, number>()

  constructor(
    private readonly heap: Heap,
    private readonly unbundled: Unbundled,
    private readonly rules: CallRules,
  ) {}

  /** The position of the first call that changed a value. */
  changeTo(receiver: object): number | undefined {
    return this.firstChanges.get(receiver)
  }

  /** `keys` lead from `root` to the method. They are followed without running a getter. */
  begin(root: unknown, keys: string[]): Call | undefined {
    const place = this.unbundled.moduleCalled(root, keys)
    if (place !== undefined || keys.length === 0) return place
    let receiver: object | undefined
    let value = root
    for (const key of keys) {
      if (!isObject(value)) break
      if (!receiver && this.rules.holdsPackageTwin(value)) receiver = value
      value = findProperty(value, key)?.value
    }
    if (!receiver || this.firstChanges.has(receiver) || isSentAsListener(value)) return undefined
    return { receiver, before: this.stateOf(receiver) }
  }

  end(call: Call, result: unknown, position: number, isStatement: boolean): void {
    // A call that gives a promise is I/O, such as a query, and the changes that show are the value's own bookkeeping.
    if (typeof call !== 'string' && !hasMethod(result, 'then')) this.compare(call, position)
    // What an arrow returns may well be used.
    if (!isStatement && result !== undefined) return
    if (typeof call === 'string') this.unbundled.noteCall(call, position)
    else if (this.unbundled.hasMade(this.heap.contentsOf(call.receiver)))
      this.unbundled.noteCall(call.receiver, position)
  }

  private compare({ receiver, before }: MethodCall, position: number): void {
    for (const [value, was] of before) {
      const now = this.heap.contentsOf(value)
      if (differenceOf(was, now) === false && isSameList(was.items, now.items)) continue
      for (const twin of [receiver, value].filter(this.rules.isPackageTwin))
        if (!this.firstChanges.has(twin)) this.firstChanges.set(twin, position)
    }
  }

  private stateOf(receiver: object): Map<object, Contents> {
    const state = new Map<object, Contents>()
    const add = (value: unknown): void => {
      if (!isObject(value) || state.has(value) || isOutputStream(value)) return
      if (value === receiver || !this.rules.travels(value))
        state.set(value, snapshot(this.heap.contentsOf(value)))
    }
    add(receiver)
    // The map grows as it is walked.
    for (const contents of state.values()) forEachEdge(contents, add)
    return state
  }
}

/** What a logger's stream holds is output on its way, which no task should have too. */
function isOutputStream(value: object): boolean {
  return hasMethod(value, 'write') && hasMethod(value, 'end')
}

function hasMethod(value: unknown, name: string): boolean {
  return isObject(value) && typeof findProperty(value, name)?.value === 'function'
}

function isSentAsListener(method: unknown): boolean {
  const { on, once, emit } = EventEmitter.prototype
  return method === on || method === once || method === emit
}
