// Looks up keys in the other side of each of a map task's joins, and tells the planner what types of key it met.

import { ByteWriter, encodeKey } from '../../codec/index.ts'
import type { AttemptContext } from '../../engine/attempt.ts'
import type { NoteWriter } from '../../engine/notes.ts'
import { compareBytes, type PairSource } from '../../engine/shuffle/pair.ts'
import { KeyMap } from '../key-map.ts'
import { addKey, holdsNull, type KeyTypes, type KeyTypesNote } from '../key-types.ts'
import { type Flow, type JoinOperation, joinsOf, type Kept } from '../step.ts'
import type { Lookup } from './operations.ts'

const NO_MATCHES: readonly unknown[] = []

/** One match proves that the sides share a type, so from then on no key is looked at. */
interface Seen {
  hasMatched: boolean
  streamed: KeyTypes
}

export class Lookups {
  private readonly seen = new Map<JoinOperation, Seen>()

  /** The task's own part of any step is the one with the number `part`. */
  constructor(
    private readonly open: (step: string, part: number) => PairSource,
    private readonly part: number,
    private readonly attempt: AttemptContext,
  ) {}

  lookupFor(join: JoinOperation): Lookup {
    const matchesOf = join.kind === 'merge' ? this.alongside(join.other) : this.whole(join.other)
    // The other half of a full join meets the same keys.
    if (join.pairing === 'rightOnly') return matchesOf
    const seen: Seen = { hasMatched: false, streamed: new Map() }
    this.seen.set(join, seen)
    return (key) => {
      const matches = matchesOf(key)
      if (seen.hasMatched) return matches
      if (matches.length > 0 && !holdsNull(key)) seen.hasMatched = true
      else addKey(seen.streamed, key)
      return matches
    }
  }

  /** To be called after the last lookup. `flow` is the whole step's. */
  noteKeyTypes(flow: Flow, note: NoteWriter): void {
    const joins = joinsOf(flow)
    for (const [join, { hasMatched, streamed }] of this.seen) {
      const at = joins.indexOf(join)
      const entry: KeyTypesNote = hasMatched ? [at] : [at, streamed, this.typesInShareOf(join)]
      note.add('key types', entry)
    }
  }

  /** Between them the tasks read the other side once: each its own part of a merge, and the first all of a broadcast. */
  private typesInShareOf({ kind, other }: JoinOperation): KeyTypes {
    const types: KeyTypes = new Map()
    const share = kind === 'merge' ? [this.part] : this.part === 0 ? other.partBytes.keys() : []
    for (const part of share) {
      const reader = this.open(other.step, part)
      for (let pair = reader.next(); pair; pair = reader.next()) {
        addKey(types, pair.key())
        this.attempt.tick()
      }
    }
    return types
  }

  /** Reads this task's own part of a step. It must be asked for keys in their order. */
  private alongside({ step }: Kept): Lookup {
    const reader = this.open(step, this.part)
    let matches: unknown[] = []
    let [wanted, last] = [new ByteWriter(), new ByteWriter()]
    let pair = reader.next()
    return (key) => {
      wanted.length = 0
      encodeKey(key, wanted)
      if (compareBytes(wanted.view, 0, wanted.length, last.view, 0, last.length) === 0) return matches
      matches = []
      for (; pair; pair = reader.next()) {
        const order = compareBytes(pair.view, pair.keyStart, pair.keyEnd, wanted.view, 0, wanted.length)
        if (order > 0) break
        if (order === 0) matches.push(pair.value())
      }
      ;[wanted, last] = [last, wanted]
      return matches
    }
  }

  private whole({ step, partBytes }: Kept): Lookup {
    const table = new KeyMap<unknown[]>()
    for (const part of partBytes.keys()) {
      const reader = this.open(step, part)
      for (let pair = reader.next(); pair; pair = reader.next()) {
        const key = pair.key()
        if (!table.get(key)?.push(pair.value())) table.set(key, [pair.value()])
      }
    }
    return (key) => table.get(key) ?? NO_MATCHES
  }
}
