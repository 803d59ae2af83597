import { expect, test } from 'vitest'
import { codec } from '../../election/codec.ts'
import { Applier, splitCommand } from '../../election/log/applier.ts'
import { sizeOf } from '../../election/log/entries.ts'
import { Log } from '../../election/log/log.ts'
import { Persister } from '../../election/log/persister.ts'
import { blank } from '../../election/log/saved.ts'
import { encode } from '../../node/net/frames.ts'

const SIZES = { messageBytes: 2 ** 20, compactionBytes: 10_000 }
const ITEM = 'x'.repeat(100)

/** A sole voter, whose state is as many items as the last command said. */
class Voter {
  items = 0
  snapshots = 0

  constructor(saved = blank('a')) {
    this.log = new Log(new Persister(saved.hardState), saved)
    this.applier = new Applier(this.log, this, SIZES)
  }

  apply(items) {
    this.items = items.length
  }

  snapshot() {
    this.snapshots++
    return Array(this.items).fill(ITEM)
  }

  restore(items = []) {
    this.apply(items)
  }

  itemCount() {
    return this.items
  }

  commit(command) {
    const [content] = splitCommand(codec.pack(command), SIZES.messageBytes)
    this.log.append([{ ...content, index: this.log.last.index + 1, term: 1 }])
    this.log.commitTo(this.log.last.index)
    this.applier.catchUp(() => {})
  }

  /** With an entry that is as large as the state. */
  growTo(items) {
    this.commit(Array(items).fill(ITEM))
  }

  /** With a small entry. */
  shrinkTo(items) {
    this.commit({ length: items })
  }

  get entries() {
    const entries = []
    for (let index = this.log.last.index; this.log.at(index); index--) entries.push(this.log.at(index))
    return entries
  }

  get heldBytes() {
    return this.entries.reduce((sum, entry) => sum + sizeOf(entry), this.log.snapshot.data.length)
  }
}

test.each([codec.pack, encode])('the encoder does not keep the buffer that a large value needed', (pack) => {
  const value = new Uint8Array(8 * 2 ** 20).fill(7)
  const large = pack(value)
  const small = pack('small')
  expect(small.buffer.byteLength).toBeLessThan(2 ** 20)
  expect(Buffer.compare(codec.unpack(large), value)).toBe(0)
  expect(codec.unpack(small)).toBe('small')
})

test.each([false, true])('the log lets go of a large state that is removed (restarted: %s)', (restarts) => {
  let voter = new Voter()
  voter.growTo(5000)
  if (restarts) voter = new Voter(voter.log.saved())
  expect(voter.heldBytes).toBeGreaterThan(5000 * ITEM.length)
  voter.shrinkTo(1)
  expect(voter.heldBytes).toBeLessThan(SIZES.compactionBytes)
  expect(new Voter(voter.log.saved()).items).toBe(1)
})

test('a state that shrinks little by little is not encoded each time', () => {
  const voter = new Voter()
  voter.growTo(5000)
  for (let items = 4990; items >= 0; items -= 10) voter.shrinkTo(items)
  expect(voter.snapshots).toBeLessThan(12)
  expect(voter.heldBytes).toBeLessThan(3 * SIZES.compactionBytes)
})

test('behind a small snapshot, the log keeps a few entries for a standby that lags', () => {
  const voter = new Voter()
  for (let count = 0; count < 1000; count++) {
    voter.shrinkTo(0)
    expect(voter.heldBytes).toBeLessThan(1.3 * SIZES.compactionBytes)
    expect(voter.entries.length).toBeGreaterThanOrEqual(Math.min(count, 20))
    expect(voter.log.termAt(voter.entries.at(-1).index - 1)).toBeDefined()
  }
  expect(voter.snapshots).toBeGreaterThan(3)
})
