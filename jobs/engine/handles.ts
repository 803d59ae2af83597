// Tells when the work that a job's code has begun is over. Node knows that exactly: its event loop runs dry. But a pool,
// a server or an interval keeps the loop alive for good, so these are noted as they open, and let go of for the wait.

import { createHook } from 'node:async_hooks'

/** A socket, a timer, a child process or the like. */
interface Handle {
  hasRef(): boolean
  ref(): void
  unref(): void
}

export class Handles {
  private readonly open = new Map<number, Handle>()
  private released?: Set<Handle>
  private readonly hook = createHook({
    init: (id, type, _trigger, resource) => {
      if (type === 'PROMISE' || !('hasRef' in resource)) return
      this.open.set(id, resource as Handle)
      // It is not ready to be used until its constructor has returned.
      if (this.released) queueMicrotask(() => this.release(resource as Handle))
    },
    destroy: (id) => this.open.delete(id),
  })

  watch(): void {
    this.hook.enable()
  }

  /** `stalled` resolves when the event loop runs dry. By then every request has been answered. */
  async drain(stalled: Promise<void>): Promise<void> {
    this.released = new Set()
    for (const handle of this.open.values()) this.release(handle)
    await stalled
    // They count again, so that the process sees what the job has left open.
    for (const handle of this.released) handle.ref()
    this.released = undefined
  }

  /** The hook slows down every promise. */
  close(): void {
    this.hook.disable()
  }

  private release(handle: Handle): void {
    if (!this.released || !handle.hasRef()) return
    handle.unref()
    this.released.add(handle)
  }
}
