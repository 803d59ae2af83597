// Ends a pool's processes, and all that they started, when the pool's own process dies without a chance to.

import { type ChildProcess, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import type { Socket } from 'node:net'
import { KILL_MARKED_PROCESSES } from './linux.ts'

/**
 * Each line of its stdin lists the process groups of the moment, and the system closes that pipe when we die.
 * It then kills those groups, and every process that has the mark in its environment.
 */
const SCRIPT = `
  while read -r line; do groups=$line; done
  kill -s KILL -- $groups
  ${KILL_MARKED_PROCESSES}
`

/** A shell, because a task in an endless loop cannot look after itself, and a thread would slow every start. */
export class Guard {
  private readonly markPrefix = randomUUID()
  private readonly groups = new Set<number>()
  private marks = 0
  private shell: ChildProcess | undefined

  /** For the environment of a new task process. */
  newMark(): string {
    return `${this.markPrefix}.${this.marks++}`
  }

  /** `child` must lead a process group. */
  watch(child: ChildProcess): void {
    const { pid } = child
    if (pid === undefined) return
    this.shell ??= this.start()
    this.groups.add(pid)
    this.sendGroups()
    child.once('exit', () => {
      this.groups.delete(pid)
      this.sendGroups()
    })
  }

  /** For a pool that has ended its processes itself. */
  dismiss(): void {
    this.shell?.kill('SIGKILL')
  }

  private sendGroups(): void {
    this.shell?.stdin?.write(`${[...this.groups].map((pid) => -pid).join(' ')}\n`)
  }

  /** If it cannot start, or is killed, the next task process brings another. */
  private start(): ChildProcess {
    const shell = spawn('/bin/sh', ['-c', SCRIPT, 'mrpeer-guard', this.markPrefix], {
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { PATH: process.env.PATH },
      // A signal to our whole group must not reach it.
      detached: true,
    })
    const forget = (): void => {
      if (this.shell === shell) this.shell = undefined
    }
    shell.on('error', forget).on('exit', forget).unref()
    const pipe = shell.stdin as Socket | undefined
    pipe?.on('error', forget).unref()
    return shell
  }
}
