// The pool's handle on one task process.

import { type ChildProcess, fork } from 'node:child_process'
import { constants, getPriority, setPriority } from 'node:os'
import type { ToChild, ToParent } from './messages.ts'

const SECRETS = ['MRPEER_KEY', 'MRPEER_KEY_FILE']
const DEFAULT_HEAP_MB = 2048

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
  readonly heapMb = Number(process.env.MRPEER_TASK_HEAP_MB) || DEFAULT_HEAP_MB
  listener: Listener | undefined
  private readonly child: ChildProcess
  private hasEnded = false

  constructor(entryPath: string) {
    const child = fork(entryPath, [String(process.pid)], {
      execArgv: [`--max-old-space-size=${this.heapMb}`],
      env: Object.fromEntries(Object.entries(process.env).filter(([name]) => !SECRETS.includes(name))),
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
    setPriority(child.pid, Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL))
    child.on('message', (message: ToParent) => this.listener?.onMessage(message))
    for (const stream of ['stdout', 'stderr'] as const) {
      child[stream]?.setEncoding('utf8').on('data', (text: string) => this.listener?.onOutput(stream, text))
    }
  }

  /** A message that cannot be sent means that the process is ending, which `ended` reports. */
  send(message: ToChild): void {
    if (this.child.connected) this.child.send(message, () => {})
  }

  kill(): void {
    if (this.hasEnded || this.child.pid === undefined) return
    try {
      process.kill(-this.child.pid, 'SIGKILL')
    } catch {
      // The group is already empty.
    }
  }

  /** Kills it and lets go of its pipes, which something that left its group may still hold open. */
  async dispose(): Promise<void> {
    this.kill()
    await this.ended
    this.child.stdout?.destroy()
    this.child.stderr?.destroy()
  }
}
