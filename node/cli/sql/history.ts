// The lines that were typed at the prompt. Queries may hold secrets, so only their owner can read the file.

import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { messageOf } from '../../../storage/index.ts'
import { homeDir } from '../../home/home.ts'
import { note } from '../terminal.ts'

export const HISTORY_LINES = 1000

export class History {
  readonly #path = join(homeDir(), 'sql-history')
  #isBroken = false

  /** The latest line comes first. Older lines than these are dropped from the file. */
  load(): string[] {
    let kept: string[] = []
    this.#attempt(() => {
      mkdirSync(homeDir(), { recursive: true, mode: 0o700 })
      appendFileSync(this.#path, '', { mode: 0o600 })
      const lines = readFileSync(this.#path, 'utf8').split('\n').filter(Boolean)
      kept = lines.slice(-HISTORY_LINES)
      if (kept.length < lines.length) writeFileSync(this.#path, `${kept.join('\n')}\n`)
    })
    return kept.reverse()
  }

  /** Appends, so that prompts which are open together keep each other's lines. */
  add(line: string): void {
    if (line.trim() !== '') this.#attempt(() => appendFileSync(this.#path, `${line}\n`, { mode: 0o600 }))
  }

  /** The prompt is still of use in a home that cannot be written. */
  #attempt(work: () => void): void {
    if (this.#isBroken) return
    try {
      work()
    } catch (error) {
      this.#isBroken = true
      note(`Warning: the history is not kept: ${messageOf(error)}`)
    }
  }
}
