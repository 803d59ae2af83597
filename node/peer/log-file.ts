import { appendFileSync, copyFileSync, fstatSync, ftruncateSync, openSync } from 'node:fs'
import { messageOf } from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'
import { ROTATED_SUFFIX } from '../home/logs.ts'

export const MOST_LOG_BYTES = 4 * 2 ** 20

/**
 * A log that moves to `PATH.1` when it is full. It is copied and emptied, and not renamed, because stderr may be open on
 * the same file: what Node prints as it crashes must land in the current log.
 */
export class LogFile {
  private readonly fd: number

  constructor(private readonly path: string) {
    try {
      this.fd = openSync(path, 'a', 0o600)
    } catch (error) {
      throw new MrpeerError('USAGE', `Cannot log to ${path} (${messageOf(error)}): name another --log-file`)
    }
  }

  write(line: string): void {
    try {
      if (fstatSync(this.fd).size >= MOST_LOG_BYTES) this.rotate()
      appendFileSync(this.fd, line)
    } catch {
      // A full disk costs lines of the log, and must not end the peer.
    }
  }

  private rotate(): void {
    try {
      copyFileSync(this.path, `${this.path}${ROTATED_SUFFIX}`)
    } finally {
      ftruncateSync(this.fd)
    }
  }
}
