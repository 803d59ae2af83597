import { show } from '../codec/index.ts'
import type { Notice, NoticeKind } from '../formats/notices.ts'
import { BUILT_IN_COUNTER_PREFIX, MAX_COUNTER_NAME_LENGTH, MAX_COUNTERS } from '../limits.ts'
import type { Counters } from '../task.ts'
import { Refusal } from './faults.ts'

const BUILT_IN = {
  mapRecordsIn: 'map.records.in',
  mapBytesIn: 'map.bytes.in',
  mapRecordsOut: 'map.records.out',
  shuffleBytes: 'shuffle.bytes',
  spilledBytes: 'spilled.bytes',
  reduceKeysIn: 'reduce.keys.in',
  outputRecords: 'output.records',
  outputBytes: 'output.bytes',
} as const

/** One attempt's counters. The built-in ones are fields, since the hot path adds to them. */
export class Tally {
  mapRecordsIn = 0
  mapBytesIn = 0
  mapRecordsOut = 0
  shuffleBytes = 0
  spilledBytes = 0
  reduceKeysIn = 0
  outputRecords = 0
  outputBytes = 0
  /** These two are for a step's figures, and are no counters. */
  reduceRecordsIn = 0
  keptRecords = 0
  readonly users = new Map<string, number>()
  private readonly notices = new Map<NoticeKind, number>()

  readonly notice: Notice = (kind, count) => {
    this.notices.set(kind, (this.notices.get(kind) ?? 0) + count)
  }

  add(name: string, by: number): void {
    if (!Number.isFinite(by)) {
      throw new TypeError(`The counter ${show(name)} takes a finite number, not ${show(by)}`)
    }
    const total = this.users.get(name)
    if (total === undefined) this.checkNew(name)
    this.users.set(name, (total ?? 0) + by)
  }

  entries(): Counters {
    const builtIn = Object.entries(BUILT_IN).map(([field, name]): Counters[number] => [
      BUILT_IN_COUNTER_PREFIX + name,
      this[field as keyof typeof BUILT_IN],
    ])
    for (const [kind, count] of this.notices) builtIn.push([BUILT_IN_COUNTER_PREFIX + kind, count])
    return [...builtIn.filter(([, total]) => total > 0), ...this.users]
  }

  private checkNew(name: unknown): void {
    if (typeof name !== 'string' || name.length > MAX_COUNTER_NAME_LENGTH) {
      throw new TypeError(
        `A counter's name is a string of at most ${MAX_COUNTER_NAME_LENGTH} characters, not ${show(name)}`,
      )
    }
    if (name.startsWith(BUILT_IN_COUNTER_PREFIX)) {
      throw new Refusal(
        `Names that start with '${BUILT_IN_COUNTER_PREFIX}' are for built-in counters; rename ${show(name)}`,
      )
    }
    if (this.users.size === MAX_COUNTERS) {
      throw new Refusal(
        `${show(name)} is one more than the ${MAX_COUNTERS} counters a job may have; to count by key, emit and combine`,
      )
    }
  }
}
