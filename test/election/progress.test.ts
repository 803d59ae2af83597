import { expect, test } from 'vitest'
import { Progress } from '../../election/log/progress.ts'

const MAX_BYTES = 3000

/** A follower that has the first entry. `propose` adds one, and gives the indexes that are then sent to it. */
function follower() {
  const entries = []
  const log = { commit: 1, last: { index: 1 }, termAt: () => 1, after: (index) => entries.slice(index - 1) }
  const progress = new Progress(1)
  progress.hear({ type: 'appended', index: 1 })
  const sent = () => progress.next(log, 1, MAX_BYTES)?.entries.map(({ index }) => index)
  const propose = (bytes = 10) => {
    entries.push({ index: ++log.last.index, term: 1, kind: 'command', bytes: new Uint8Array(bytes) })
    return sent()
  }
  return { progress, sent, propose }
}

test('three appends may be in flight, and what is proposed beyond them shares the next', () => {
  const { progress, sent, propose } = follower()
  expect([propose(), propose(), propose(), propose(), propose()]).toEqual([
    [2],
    [3],
    [4],
    undefined,
    undefined,
  ])
  progress.hear({ type: 'appended', index: 2 })
  expect([sent(), sent()]).toEqual([[5, 6], undefined])
})

test('a large entry waits for the answer', () => {
  const { progress, sent, propose } = follower()
  expect([propose(), propose(MAX_BYTES)]).toEqual([[2], undefined])
  progress.hear({ type: 'appended', index: 2 })
  expect(sent()).toEqual([3])
})

test('appends that were lost are sent again once a later heartbeat is answered', () => {
  const { progress, sent, propose } = follower()
  expect([propose(), propose(), propose()]).toEqual([[2], [3], [4]])
  progress.hear({ type: 'appended', index: 2 })
  progress.hear({ type: 'renewed', round: 2, commit: 1, syncing: false, lostEntries: false })
  expect(sent()).toEqual([3, 4])
})
