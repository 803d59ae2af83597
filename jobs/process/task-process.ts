// The pool's handle on one task process.

import { type ChildProcess, fork } from 'node:child_process'
import { Descendants, killIfAlive, MARK_VARIABLE } from './descendants.ts'
import type { Guard } from './guard.ts'
import { usedMb } from './linux.ts'
import type { ToChild, ToParent } from './messages.ts'
import { LOW_NICE, lowerPriority, lowerSession } from './priority.ts'
import type { MemoryBudget } from './resources.ts'

const SECRETS = ['MRPEER_KEY', 'MRPEER_KEY_FILE']

/** How a process ended. `error` is set if it never started. */
export interface Exit {
  code: number | null
  signal: NodeJS.Signals | null
  error?: Error
}

export interface Listener {
  onMessage(message: ToParent): void
  onOutput(stream: 'stdout' | 'stderr', text: string): void
}

export class TaskProcess {
  readonly ended: Promise<Exit>
  listener: Listener | undefined
  private readonly child: ChildProcess
  private readonly descendants: Descendants | undefined
  private hasEnded = false
  private wasKilled = false
  private disposed: Promise<void> | undefined

  constructor(
    entryPath: string,
    readonly budget: MemoryBudget,
    isBackground: boolean,
    guard: Guard,
  ) {
    const mark = guard.newMark()
    const inherited = Object.entries(process.env).filter(([name]) => !SECRETS.includes(name))
    const child = fork(entryPath, {
      execArgv: [`--max-old-space-size=${budget.heapMb}`],
      env: { ...Object.fromEntries(inherited), [MARK_VARIABLE]: mark },
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      serialization: 'advanced',
      // In a group of its own, a terminal's Ctrl-C does not reach it, and one kill ends all that it started.
      detached: true,
    })
    this.child = child
    this.ended = new Promise((resolve) => {
      const end = (exit: Exit): void => {
        this.kill()
        this.hasEnded = true
        resolve(exit)
      }
      child.on('exit', (code, signal) => end({ code, signal }))
      child.on('error', (error) => end({ code: null, signal: null, error }))
    })
    if (child.pid === undefined) return
    this.descendants = new Descendants(child.pid, mark)
    guard.watch(child)
    lowerPriority(child)
    if (isBackground) lowerSession(child, LOW_NICE)
    child.on('message', (message: ToParent) => this.listener?.onMessage(message))
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream]?.setEncoding('utf8').on('data', (text: string) => this.listener?.onOutput(stream, text))
    }
  }

  get isAlive(): boolean {
    return !this.hasEnded && !this.wasKilled
  }

  /** Its heap, its Buffers and all else that it holds; 0 where the system does not say. */
  get usedMb(): number {
    return this.child.pid === undefined ? 0 : usedMb(this.child.pid)
  }

  /** Whether it has started programs, and holds more than this together with them. Dearer to ask than `usedMb`. */
  async exceedsWithPrograms(limitMb: number): Promise<boolean> {
    return (await this.descendants?.holdMoreThan(limitMb)) ?? false
  }

  /** A message that cannot be sent means that the process is ending, which `ended` reports. */
  send(message: ToChild): void {
    if (this.child.connected) this.child.send(message, () => {})
  }

  kill(): void {
    if (this.hasEnded || this.child.pid === undefined) return
    this.wasKilled = true
    killIfAlive(-this.child.pid)
  }

  /** Kills it and all that it started, and lets go of its pipes, which a process that escaped may hold open. */
  dispose(): Promise<void> {
    this.disposed ??= this.killAll()
    return this.disposed
  }

  private async killAll(): Promise<void> {
    this.kill()
    await this.ended
    await this.descendants?.kill()
    this.child.stdout?.destroy()
    this.child.stderr?.destroy()
  }
}
