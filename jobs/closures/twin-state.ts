// What has changed inside a bundled package's top-level object that each task makes anew, such as a client or a cache.
// Its state can be seen, so it is compared with what it was when the modules had loaded, and the difference is sent.
//
// An object that has talked over a connection is the exception. Its queues, flags and prepared statements describe that
// connection, and would mislead a twin that has another. calls.ts guards such an object instead.

import { EventEmitter } from 'node:events'
import { Socket } from 'node:net'
import { Transform } from 'node:stream'
import type { Baseline } from './baseline.ts'
import { differenceOf, forEachEdge, isSameList, isSameProperty, snapshot } from './edges.ts'
import { type Contents, findProperty, type Heap, isEmitter, isObject } from './heap.ts'
import type { Runtime } from './runtime.ts'
import type { Change } from './wire.ts'

/** Listeners are sent by adding them. */
const EMITTER_KEYS: unknown[] = Reflect.ownKeys(new EventEmitter())
/** Where a logger that is itself a stream keeps its output on its way. */
const STREAM_KEYS = ['_readableState', '_writableState', '_transformState']
const NO_TRAFFIC = 'true 0'

/** The objects that make up a value, each with what it holds. */
export type State = Map<object, Contents>

export class TwinStates {
  /** For each such object, its parts that can be set in a twin, as they were when the modules had loaded. */
  private readonly loaded = new Map<object, State>()
  private readonly trafficAtLoad = new Map<object, string>()
  private readonly connected = new Set<object>()

  /** The modules have just loaded. */
  constructor(
    private readonly heap: Heap,
    private readonly runtime: Runtime,
    private readonly baseline: Baseline,
    twins: object[],
  ) {
    const isSettable = (part: object, { kind }: Contents): boolean =>
      kind !== 'opaque' && !baseline.isAttached(part) && !isOutputStream(part)
    for (const root of new Set(twins.flatMap((twin) => this.withPools(twin)))) {
      this.loaded.set(root, snapshotOf(this.walk(root, isSettable, withoutListeners).parts))
      for (const part of this.walk(root).parts.keys())
        if (isSocket(part)) this.trafficAtLoad.set(part, trafficOf(part))
    }
  }

  /** All that an object holds now, to be compared later. */
  snapshotOf(twin: object): State {
    const output = STREAM_KEYS.map((key) => findProperty(twin, key)?.value)
    const isCompared = (part: object): boolean =>
      part === twin || !(isOutputStream(part) || output.includes(part))
    const walks = this.withPools(twin).map((root) => this.walk(root, isCompared))
    return snapshotOf(walks.flatMap(({ parts }) => [...parts]))
  }

  /** Whether an object, or a pool within it, has ever been seen with a connection in use. */
  hasConnected(twin: object): boolean {
    return this.withPools(twin).filter((root) => this.isConnected(root)).length > 0
  }

  /** Of these objects' parts, those whose changes are sent, each as it was when the modules had loaded. */
  sentParts(holders: object[]): State {
    const roots = holders.filter((holder) => this.loaded.has(holder))
    const connected = roots.filter((root) => this.isConnected(root))
    const sent = new Map(roots.flatMap((root) => [...(this.loaded.get(root) as State)]))
    for (const root of connected) for (const [part] of this.loaded.get(root) as State) sent.delete(part)
    return sent
  }

  /** What makes a twin that is as `before` the same as this part. */
  changesTo(part: object, before: Contents): Change[] {
    const now = this.heap.contentsOf(part)
    const changes: Change[] = []
    const add = (action: Change['action'], key: unknown, value: unknown): void => {
      changes.push({ action, property: { key: key as string, value } })
    }
    if (now.prototype !== before.prototype) add('inherit', '', now.prototype)
    now.closure?.site.captures.forEach(({ variable }, at) => {
      if (!Object.is(before.items[at], now.items[at])) add('assign', variable, now.items[at])
    })
    if (!now.closure && !isSameList(before.items, now.items)) add('refill', now.kind, now.items)
    if (now.bytes && Buffer.compare(before.bytes as Uint8Array, now.bytes) !== 0)
      add('overwrite', now.kind, Uint8Array.from(now.bytes))
    for (let at = 0; at < now.weak.length; at += 2)
      if (!isSameList(before.weak.slice(at, at + 2), now.weak.slice(at, at + 2)))
        add('enter', now.weak[at], now.weak[at + 1])

    const gone = new Map(
      withoutListeners(part, before).properties.map((property) => [property.key, property]),
    )
    for (const property of withoutListeners(part, now).properties) {
      if (!isSameProperty(gone.get(property.key), property)) changes.push({ action: 'define', property })
      gone.delete(property.key)
    }
    for (const key of gone.keys()) add('delete', key, undefined)
    return changes
  }

  private isConnected(root: object): boolean {
    const isInUse = ([part, { kind }]: [object, Contents]): boolean => {
      if (isSocket(part)) return trafficOf(part) !== (this.trafficAtLoad.get(part) ?? NO_TRAFFIC)
      // Node's other ways out of the process, such as a child process or an HTTP/2 session, are emitters too.
      return kind === 'opaque' && isEmitter(part) && !(part instanceof Transform) && !this.baseline.has(part)
    }
    if (!this.connected.has(root) && [...this.walk(root).parts].some(isInUse)) this.connected.add(root)
    return this.connected.has(root)
  }

  /**
   * Pools and connections are emitters. One that lies in another kind of object, as in a cache that a query fills, is
   * judged by itself, so that the cache's data is sent and the pool's is not.
   */
  private withPools(twin: object): object[] {
    return isEmitter(twin) ? [twin] : [twin, ...this.walk(twin).pools]
  }

  private walk(
    root: object,
    isWanted = (_part: object, _contents: Contents): boolean => true,
    view = (_part: object, contents: Contents): Contents => contents,
  ): { parts: State; pools: Set<object> } {
    const { baseline, heap, runtime } = this
    const parts: State = new Map()
    const pools = new Set<object>()
    const add = (value: unknown): void => {
      if (!isObject(value) || parts.has(value)) return
      if (value !== root && (runtime.paths.has(value) || baseline.isOwn(value) || baseline.packaged(value)))
        return
      const contents = heap.contentsOf(value)
      const mayBePool = contents.kind !== 'opaque' && isEmitter(value) && !isOutputStream(value)
      if (mayBePool && !isEmitter(root) && baseline.has(value)) pools.add(value)
      else if (isWanted(value, contents)) parts.set(value, contents)
    }
    add(root)
    // The map grows as it is walked.
    for (const [part, contents] of parts) forEachEdge(view(part, contents), add)
    return { parts, pools }
  }
}

export function changedParts(before: State, now: State): object[] {
  const isChanged = ([part, is]: [object, Contents]): boolean => {
    const was = before.get(part)
    return was !== undefined && (differenceOf(was, is) !== false || !isSameList(was.items, is.items))
  }
  return [...now].filter(isChanged).map(([part]) => part)
}

function snapshotOf(parts: Iterable<[object, Contents]>): State {
  return new Map(Array.from(parts, ([part, contents]) => [part, snapshot(contents)]))
}

function withoutListeners(part: object, contents: Contents): Contents {
  if (!isEmitter(part)) return contents
  return { ...contents, properties: contents.properties.filter(({ key }) => !EMITTER_KEYS.includes(key)) }
}

function isSocket(value: object): value is Socket {
  return isEmitter(value) && value instanceof Socket
}

/** What has been written is left out, since a logger's standard output may be a socket. */
function trafficOf({ pending, connecting, bytesRead }: Socket): string {
  return `${pending && !connecting} ${bytesRead}`
}

/** What a logger's stream holds is output on its way, which no task should have too. */
function isOutputStream(value: object): boolean {
  return hasMethod(value, 'write') && hasMethod(value, 'end')
}

export function hasMethod(value: unknown, name: string): boolean {
  return isObject(value) && typeof findProperty(value, name)?.value === 'function'
}
