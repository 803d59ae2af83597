// A file that names the record being processed. It outlives the process, so the pool can name the record
// after an exit, a segfault, a full heap or a hang.

import { closeSync, existsSync, openSync, readFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import type { BadRecord } from '../task.ts'

export type Suspect = Omit<BadRecord, 'reason'>

const pathIn = (scratchDir: string): string => join(scratchDir, 'trace')

/** Each note is a line written over the start of the file, so only the first line counts. */
export class Trace {
  private readonly fd: number
  private line = '\n'

  constructor(scratchDir: string) {
    this.fd = openSync(pathIn(scratchDir), 'w')
  }

  note(suspect: Suspect | undefined): void {
    this.line = suspect ? `${JSON.stringify(suspect)}\n` : '\n'
    writeSync(this.fd, this.line, 0)
  }

  /** Keeps the record from being blamed for `work`. */
  without(work: () => void): void {
    writeSync(this.fd, '\n', 0)
    work()
    writeSync(this.fd, this.line, 0)
  }

  close(): void {
    closeSync(this.fd)
  }
}

export function readTrace(scratchDir: string): Suspect | undefined {
  const path = pathIn(scratchDir)
  const [line] = existsSync(path) ? readFileSync(path, 'utf8').split('\n', 1) : []
  return line ? JSON.parse(line) : undefined
}

export function failedOn({ file, offset, key, item }: Omit<Suspect, 'id'>): string {
  const phase = file === undefined ? 'reduce' : 'map'
  if (key !== undefined) return `${phase} failed on the key ${key}`
  return `${phase} failed on ${item === undefined ? `${file} at offset ${offset}` : `the item ${item}`}`
}
