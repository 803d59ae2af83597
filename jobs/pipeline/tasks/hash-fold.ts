// Folds a map task's objects and arrays by key as they come, where the engine would first encode and
// sort them all. Numbers need none of this, since the engine's own table folds them.

import type { Context } from '../../api/index.ts'
import type { Key } from '../../codec/index.ts'
import type { Combine } from '../../engine/shuffle/combine.ts'
import { KeyMap } from '../key-map.ts'
import { cloneOf, recoded } from './clone.ts'

const MAX_KEYS = 16_384
/** A value may grow with each fold, and nothing shows by how much. */
const MAX_FOLDS = 65_536
/** Objects take many times the room of their encoding. */
const SHARE_OF_MEMORY = 1 / 16

export class HashFold {
  private entries = new KeyMap<{ key: Key; value: unknown }>()
  private folds = 0
  /** Whether keys repeat enough for the table to save more than it costs. */
  private isWorthwhile = true
  private bytes = 0

  constructor(
    private readonly combine: Combine,
    private readonly memoryBytes: number,
  ) {}

  add(key: Key, value: unknown, ctx: Context): void {
    if (typeof value === 'number' || !this.isWorthwhile || this.combine.numbersOnly) ctx.emit(key, value)
    else this.hold(key, value, ctx)
  }

  flush(ctx: Context): void {
    for (const { key, value } of this.entries.values()) ctx.emit(key, value)
    this.isWorthwhile = this.folds >= this.entries.size
    this.entries = new KeyMap()
    this.folds = this.bytes = 0
  }

  private hold(key: Key, value: unknown, ctx: Context): void {
    const entry = this.entries.get(key)
    if (entry) {
      // `combine` may keep a piece of its second argument, and change that later.
      const folded = this.combine(entry.value, cloneOf(value))
      if (folded === undefined && entry.value !== undefined)
        throw new TypeError('the function that folds must return the folded value, but gave none')
      entry.value = folded
      this.folds++
    } else {
      const { copy, bytes } = recoded({ key, value })
      this.entries.set(key, copy)
      this.bytes += bytes
    }
    if (this.isFull) this.flush(ctx)
  }

  private get isFull(): boolean {
    return (
      this.entries.size >= MAX_KEYS ||
      this.folds >= MAX_FOLDS ||
      this.bytes >= this.memoryBytes * SHARE_OF_MEMORY
    )
  }
}
