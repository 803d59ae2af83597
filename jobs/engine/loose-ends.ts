// Work that a job began and did not await: a stream that is still flushing, or a callback yet to emit.
//
// Either of two facts shows that none is left. The event loop runs dry, with nothing left open. Or the
// garbage collector takes the job's `ctx`, so that whatever still runs, such as a pool's heartbeat, has no way to emit.
// Work that is bound to call back, and never lets either fact come about, fails the attempt.

import { setTimeout as sleep } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import type { AttemptContext } from './attempt.ts'
import { Refusal } from './faults.ts'
import type { Handles } from './handles.ts'

const POLL_MS = 20
const CHECK_MS = 100
/** How long a job's leftover work may take. It is above the time-outs that people race their requests against. */
const MAX_WAIT_MS = 90_000
/** How long to listen to what may stay open for good, and the longest wait for an interval's next round. */
const LISTEN_MS = 1000
const MAX_ROUND_MS = 5000
/** CPU time above what polling costs shows that a thread is still at work, such as a compressor's. */
const BUSY_CPU_MICROS = 2000
const FILE_WORK = /^(FSReq|CloseReq|FileHandleCloseReq)/
const OTHER_WORK = /^(Timeout|Immediate|TCP|Connect|GetAddrInfo|Process)/

let collectGarbage: (() => void) | undefined

export class LooseEnds {
  private readonly pendingBefore: number
  private readonly settled = new AbortController()

  constructor(private readonly attempt: AttemptContext) {
    this.pendingBefore = attempt.host.stalled ? 0 : pendingWork()
  }

  /** Waits until no callback is left that could call one of `outlets`, and the side outputs are closed. */
  async settle(outlets: WeakRef<object>[]): Promise<void> {
    await this.wait(outlets)
    this.attempt.throwIfAborted()
    const name = this.attempt.output.openSideOutput()
    if (name) throw stillOpen(name)
  }

  private async wait(outlets: WeakRef<object>[]): Promise<void> {
    const { host, handles } = this.attempt
    const { stalled } = host
    const either = (quiet: Promise<void>): Promise<void> => Promise.race([quiet, this.outOfReach(outlets)])
    try {
      if (stalled && handles)
        await handles.drain('callbacks', () => either(this.runDry(handles, stalled, outlets)))
      else await either(this.quietInSharedProcess(outlets))
    } finally {
      this.settled.abort()
    }
  }

  private async runDry(
    handles: Handles,
    stalled: () => Promise<void>,
    outlets: WeakRef<object>[],
  ): Promise<void> {
    const untilDry = async (): Promise<void> => {
      do await stalled()
      while (handles.reviewAll())
    }
    await untilDry()
    if (!handles.hasReleased || areCollected(outlets)) return
    await this.listen(handles)
    // It may be one that flushes a buffer now and then, and its last rows would be lost.
    const interval = handles.unheardInterval()
    if (interval && !areCollected(outlets)) throw stillAtWork(`the interval at ${interval}`)
    await untilDry()
  }

  /**
   * No wait can tell whether an interval or an idle socket will ever emit, and a job may leave them open.
   * So they get a last chance to give themselves away, and then end with the process.
   */
  private async listen(handles: Handles): Promise<void> {
    let [ms, lastCallMs, lastPieceMs] = [0, 0, 0]
    // A long reply is followed to its end. A heartbeat, of timers or of pings, has no end to wait for.
    const isReplyComing = (): boolean => ms - lastPieceMs < LISTEN_MS
    const isBeating = (): boolean => handles.hasUnheardTimer || ms - lastCallMs < LISTEN_MS
    while (isReplyComing() || (ms < MAX_ROUND_MS && isBeating())) {
      const { socketCalls, furtherPieces } = handles
      await this.pause(POLL_MS)
      this.attempt.tick()
      ms += POLL_MS
      if (handles.socketCalls > socketCalls) lastCallMs = ms
      if (handles.furtherPieces > furtherPieces) lastPieceMs = ms
    }
  }

  /** The event loop of a shared process never runs dry, so work that the hooks cannot follow only gets a chance. */
  private async quietInSharedProcess(outlets: WeakRef<object>[]): Promise<void> {
    const { handles, output } = this.attempt
    for (let idleMs = 0; idleMs < LISTEN_MS; ) {
      const isOpen = output.openSideOutput() !== undefined
      const isAwaited = handles?.awaited() !== undefined
      const isListed = isOpen || isAwaited || pendingWork() > this.pendingBefore
      if (!isListed && !handles?.hasUsedThreadPool) return
      // The engine itself unpacks gzip, and should not wait a whole second for having done so.
      if (!isListed && idleMs === POLL_MS && areCollected(outlets)) return
      const before = process.cpuUsage()
      await this.pause(POLL_MS)
      const { user, system } = process.cpuUsage(before)
      if (isAwaited || (isOpen && isWriting())) idleMs = 0
      else if (user + system < BUSY_CPU_MICROS) idleMs += POLL_MS
    }
  }

  /** Its timer does not keep the event loop alive, so a job that left nothing behind never pays for a collection. */
  private async outOfReach(outlets: WeakRef<object>[]): Promise<void> {
    const { attempt } = this
    // The watchdog would end the attempt without saying what it waited for.
    const limitMs = Math.min(MAX_WAIT_MS, attempt.task.options.taskTimeoutMs / 2 || Infinity)
    let [waitedMs, sideOutputBytes] = [0, 0]
    for (;;) {
      const pollMs = waitedMs < LISTEN_MS ? CHECK_MS : LISTEN_MS
      await sleep(pollMs, undefined, { ref: false, signal: this.settled.signal })
      attempt.throwIfAborted()
      const sideOutput = attempt.output.openSideOutput()
      // Work that cannot emit may still matter, as a save does, so it gets a moment to end or to fail.
      if (!sideOutput && waitedMs >= LISTEN_MS && !isWriting() && areCollected(outlets)) return
      const bytes = sideOutput ? attempt.output.sideOutputBytes() : sideOutputBytes
      waitedMs = bytes > sideOutputBytes ? 0 : waitedMs + pollMs
      sideOutputBytes = bytes
      if (sideOutput && waitedMs > limitMs) throw stillOpen(sideOutput)
      const awaited = waitedMs > limitMs && attempt.handles?.awaited()
      if (awaited || waitedMs > MAX_WAIT_MS) throw stillAtWork(awaited || 'work that it began')
    }
  }

  private pause(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.settled.signal })
  }
}

function stillOpen(name: string): Refusal {
  return new Refusal(`The side output ${name} is still open, and so may be cut short; close it in teardown`)
}

function stillAtWork(work: string): Refusal {
  return new Refusal(
    `The job's functions have returned, but left behind ${work}, and something still holds its ctx and so could emit. ` +
      'Await that work, end it in teardown, or call its unref() if it does not matter',
  )
}

function areCollected(refs: WeakRef<object>[]): boolean {
  if (!collectGarbage) {
    setFlagsFromString('--expose-gc')
    collectGarbage = runInNewContext('gc') as () => void
  }
  collectGarbage()
  return refs.every((ref) => ref.deref() === undefined)
}

function isWriting(): boolean {
  return process.getActiveResourcesInfo().some((name) => FILE_WORK.test(name))
}

function pendingWork(): number {
  return process.getActiveResourcesInfo().filter((name) => FILE_WORK.test(name) || OTHER_WORK.test(name))
    .length
}
