// Which bytes of its files a map has read. Its result holds for any later version of the files that has the same
// bytes in those places, however the rest has changed.

import type { InputFile, Reading, Stretch } from '../task.ts'
import { Mac } from './mac.ts'

/** A check ends with the first stretch that differs. */
const STRETCH_BYTES = 4 * 2 ** 20

export class Readings {
  private readonly stretches = new Map<InputFile, Stretch[]>()
  private readonly unseen = new Set<InputFile>()
  private open?: { file: InputFile; start: number; end: number; mac: Mac }

  note(file: InputFile, position: number, bytes: Uint8Array): void {
    const { open } = this
    if (open && (open.file !== file || open.end !== position || open.end - open.start >= STRETCH_BYTES))
      this.close()
    this.open ??= { file, start: position, end: position, mac: new Mac() }
    this.open.mac.update(bytes)
    this.open.end += bytes.length
  }

  /** For a file that a library opens by its path. */
  noteUnseen(file: InputFile): void {
    this.unseen.add(file)
  }

  of(file: InputFile): Reading {
    this.close()
    return this.unseen.has(file) ? [{ start: 0, end: file.size }] : (this.stretches.get(file) ?? [])
  }

  private close(): void {
    if (!this.open) return
    const { file, start, end, mac } = this.open
    const stretches = this.stretches.get(file) ?? []
    stretches.push({ start, end, mac: mac.result() })
    this.stretches.set(file, stretches)
    this.open = undefined
  }
}
