import { rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { onDisk } from '../errors.ts'
import type { Segment } from '../files.ts'
import type { ObjectVersion } from './address.ts'
import { RANGE_BYTES, readRange } from './objects.ts'
import { REQUESTS_AT_ONCE } from './request.ts'

/** A smaller request would take just as long. */
const MIN_RANGE_BYTES = 64 * 1024
/** An object up to this size is fetched whole. */
const SMALL_BYTES = 2 ** 20
const AHEAD_BYTES = 4 * RANGE_BYTES
/** What a task has been given stays for a while, since it has yet to open it and may ask again. */
const KEPT_BYTES = 16 * RANGE_BYTES

/** A range of an object, in a file on this machine once it is `ready`. */
interface Window {
  index: number
  start: number
  end: number
  path: string
  ready: Promise<void>
}

/**
 * Gives one attempt the bytes of its objects as stretches of files. While the task works on one range, the
 * rest of what it asked for is being fetched, and so are the next small objects if it reads them in order.
 */
export class ObjectStager {
  private readonly windows = new Map<number, Set<Window>>()
  /** The least recent first. */
  private readonly served = new Set<Window>()
  private readonly closing = new AbortController()
  private servedBytes = 0
  private serial = 0

  /** `objects` are by their index among the job's files. */
  constructor(
    private readonly objects: Map<number, ObjectVersion>,
    private readonly dir: string,
  ) {}

  async stage(index: number, position: number, length: number): Promise<Segment> {
    const end = position + length
    const window = this.windowAt(index, position, end)
    for (let at = window.end; at < Math.min(end, position + AHEAD_BYTES, this.objectAt(index).size); )
      at = this.windowAt(index, at, end).end
    if (this.windows.has(index - 1)) this.fetchSmallAfter(index)
    await window.ready
    await this.noteServed(window)
    return {
      path: window.path,
      offset: position - window.start,
      length: Math.min(end, window.end) - position,
    }
  }

  /** Resolves once nothing writes to the folder. */
  async close(): Promise<void> {
    this.closing.abort()
    await Promise.allSettled([...this.windows.values()].flatMap((set) => [...set].map(({ ready }) => ready)))
  }

  private objectAt(index: number): ObjectVersion {
    return this.objects.get(index) as ObjectVersion
  }

  private fetchSmallAfter(index: number): void {
    for (let next = index + 1; next <= index + REQUESTS_AT_ONCE; next++) {
      const size = this.objects.get(next)?.size ?? 0
      if (size > 0 && size <= SMALL_BYTES && !this.windows.has(next)) this.windowAt(next, 0, size)
    }
  }

  private windowAt(index: number, position: number, wantedEnd: number): Window {
    const windows = this.windows.get(index) ?? new Set()
    this.windows.set(index, windows)
    for (const window of windows) if (window.start <= position && position < window.end) return window

    const object = this.objectAt(index)
    const length = Math.min(Math.max(wantedEnd - position, MIN_RANGE_BYTES), RANGE_BYTES)
    const [start, end] =
      object.size <= SMALL_BYTES ? [0, object.size] : [position, Math.min(position + length, object.size)]
    const path = join(this.dir, `object-${this.serial++}`)
    const ready = readRange(object, start, end, this.closing.signal).then((bytes) =>
      onDisk(path, writeFile(path, bytes)),
    )
    // A failed read-ahead is reported only if the task asks for those bytes.
    ready.catch(() => {})
    const window = { index, start, end, path, ready }
    windows.add(window)
    return window
  }

  /** Drops old windows, so that a task may read more than this disk holds. */
  private async noteServed(window: Window): Promise<void> {
    if (!this.served.delete(window)) this.servedBytes += window.end - window.start
    this.served.add(window)
    for (const old of this.served) {
      if (this.servedBytes <= KEPT_BYTES) return
      this.served.delete(old)
      this.servedBytes -= old.end - old.start
      this.windows.get(old.index)?.delete(old)
      await rm(old.path)
    }
  }
}
