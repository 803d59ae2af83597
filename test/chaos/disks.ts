// A small disk for each peer, and the record of when each was full, by which a failure is judged. It needs root.

import { execFileSync } from 'node:child_process'
import { appendFileSync, mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export const DISK_BYTES = 96 * 2 ** 20
/** What a peer frees on a filled disk is taken again this soon. */
const REFILL_MS = 200
/** A writer holds a refusal against a peer for 5 s, from when it hears of it. A freeze can put that off for 9 s. */
const REMEMBERED_MS = 20_000
const ZEROS = Buffer.alloc(2 ** 20)

export class Disks {
  mounted = new Set()
  made = 0
  /** By disk, while it is filled: the timer that keeps it so, and its spell. */
  filled = new Map()
  /** Each time that a disk was full: `disk()` says which, if any, and `endMs` is infinite while it lasts. */
  spells = []

  constructor(box) {
    this.box = box
  }

  mount() {
    const disk = this.box.path(`disk-${this.made++}`)
    mkdirSync(disk)
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${DISK_BYTES}`, 'tmpfs', disk])
    this.mounted.add(disk)
    return disk
  }

  unmount(disk) {
    if (!this.mounted.delete(disk)) return
    this.empty(disk)
    execFileSync('umount', ['--lazy', disk])
  }

  unmountAll() {
    for (const disk of this.mounted) this.unmount(disk)
  }

  /** Leaves not a byte free, for this long. */
  fill(disk, ms) {
    if (this.filled.has(disk)) return
    const filling = {
      spell: this.beginSpell(() => disk),
      timer: setInterval(() => this.refill(disk), REFILL_MS),
    }
    this.filled.set(disk, filling)
    this.refill(disk)
    sleep(ms, undefined, { ref: false }).then(() => this.filled.get(disk) === filling && this.empty(disk))
  }

  refill(disk) {
    try {
      while (this.filled.has(disk)) appendFileSync(join(disk, 'filler'), ZEROS)
    } catch (error) {
      if (error.code !== 'ENOSPC') throw error
    }
  }

  empty(disk) {
    const filling = this.filled.get(disk)
    if (!filling) return
    this.filled.delete(disk)
    clearInterval(filling.timer)
    rmSync(join(disk, 'filler'), { force: true })
    filling.spell.end()
  }

  beginSpell(disk) {
    const spell = {
      disk,
      endMs: Number.POSITIVE_INFINITY,
      end() {
        spell.endMs = performance.now()
      },
    }
    this.spells.push(spell)
    return spell
  }

  /** Whether the message speaks of space, and names a disk that has been full since then. */
  explain(message, sinceMs) {
    return (
      /ENOSPC|the disk is full/.test(message) &&
      this.spells.some(
        ({ disk, endMs }) => endMs + REMEMBERED_MS >= sinceMs && message.includes(`${disk()}/`),
      )
    )
  }
}
