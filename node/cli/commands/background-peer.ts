import { type ChildProcess, spawn } from 'node:child_process'
import { closeSync, openSync, readFileSync } from 'node:fs'
import { MrpeerError } from '../../errors.ts'
import { openConcealedKey } from '../../home/index.ts'
import { newLogPath } from '../../home/logs.ts'

const LOG_LINES_SHOWN = 5

/** An `mrpeer start` that outlives this process and its terminal, and that logs to a file in the home. */
export class BackgroundPeer {
  readonly #child: ChildProcess
  readonly #logPath: string
  #spawnError: Error | undefined

  constructor(number: number, args: string[]) {
    this.#logPath = newLogPath(number)
    // Its stderr goes to the same file, for what Node prints when it crashes.
    const log = openSync(this.#logPath, 'a', 0o600)
    const key = openConcealedKey()
    this.#child = spawn(process.execPath, [process.argv[1], 'start', '--log-file', this.#logPath, ...args], {
      detached: true,
      stdio: [key ?? 'ignore', log, log],
      env: key === undefined ? process.env : { ...process.env, MRPEER_KEY_FILE: '/dev/stdin' },
    })
    closeSync(log)
    if (key !== undefined) closeSync(key)
    this.#child.on('error', (error) => {
      this.#spawnError = error
    })
    this.#child.unref()
  }

  get pid(): number | undefined {
    return this.#child.pid
  }

  /** If the peer has ended, throws an error with the last lines of its log. */
  checkAlive(): void {
    if (this.#spawnError) throw this.#spawnError
    const ending = this.#child.signalCode ?? this.#child.exitCode
    if (ending === null) return
    const lastLines = readFileSync(this.#logPath, 'utf8').trim().split('\n').slice(-LOG_LINES_SHOWN)
    throw new MrpeerError(
      'FAILED',
      `A peer ended (${ending}) as it started. The end of ${this.#logPath}:\n${lastLines.join('\n')}`,
    )
  }
}
