import { expect, it, onTestFinished, vi } from 'vitest'
import { lagAtMaster, readinessOf } from '../../../node/peer/readiness.ts'

/** What the master says to peer c. Each letter is a peer. */
function lag({
  alive = 'abc',
  voters = 'abc',
  caughtUp = voters,
  reported = alive,
  isShortOfCopies = () => false,
  run = '1',
  hasCaughtUp = false,
}) {
  const members = [...alive].map((id) => ({ id, run: '1', state: 'alive' }))
  const cluster = {
    members: () => members,
    member: (id) => members.find((member) => member.id === id),
    voters: () => [...voters],
    caughtUpVoters: () => [...caughtUp],
  }
  const hasReported = ({ id }) => reported.includes(id)
  const store = {
    hasReported,
    haveAllReported: () => members.every(hasReported),
    isShortOfCopies,
  }
  return lagAtMaster({ id: 'c', run, hasCaughtUp }, cluster, store)
}

it.each([
  ['a standby', {}],
  ['a lone master', { alive: 'c', voters: 'c' }],
  ['one of the two voters of three that run', { alive: 'bc', caughtUp: 'bc' }],
  ['a worker that is not needed as a voter', { alive: 'abcd', voters: 'abd' }],
])('%s has caught up', (_, view) => {
  expect(lag(view)).toBeUndefined()
})

it.each([
  [{ alive: 'ab' }, 'own', 'yet to hear from'],
  [{ run: '2' }, 'own', 'yet to hear from'],
  [{ caughtUp: 'ab' }, 'own', 'catching up with the log'],
  [{ reported: 'ab' }, 'own', 'report its blocks'],
  [{ voters: 'ab' }, 'cluster', 'regain its standbys'],
  [{ alive: 'abcde' }, 'cluster', 'regain its standbys'],
  [{ reported: 'ac' }, 'cluster', 'still counting'],
  [{ isShortOfCopies: () => true }, 'cluster', 'regain its copies'],
])('%j is a lag: %s, %s', (view, whose, words) => {
  expect(lag(view)).toContain(words)
  expect(lag({ ...view, hasCaughtUp: true }) !== undefined).toBe(whose === 'own')
})

it('does not have the blocks counted for a peer that has caught up', () => {
  const isShortOfCopies = vi.fn()
  lag({ isShortOfCopies, hasCaughtUp: true })
  expect(isShortOfCopies).not.toHaveBeenCalled()
})

it("waits for the cluster's repairs only while it catches up, and is not ready once it is stopping", async () => {
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const self = { run: '1', state: 'alive' }
  const master = { whyBehind: vi.fn() }
  const links = { askMaster: () => async (call) => call(master) }
  const whyNotReady = readinessOf({ id: 'c', clusterId: 'x', member: () => self }, links)
  async function after({ own, cluster }) {
    master.whyBehind.mockImplementation(({ hasCaughtUp }) => ({
      why: own ?? (hasCaughtUp ? undefined : cluster),
    }))
    await vi.advanceTimersByTimeAsync(1000)
    return whyNotReady()
  }

  expect(await after({ cluster: 'repairs' })).toBe('repairs')
  expect(await after({})).toBeUndefined()
  expect(await after({ cluster: 'repairs' })).toBeUndefined()
  expect(await after({ own: 'log' })).toBe('log')
  expect(await after({ cluster: 'repairs' })).toBe('repairs')
  expect(await after({})).toBeUndefined()

  master.whyBehind.mockClear()
  await Promise.all(Array.from({ length: 100 }, whyNotReady))
  expect(master.whyBehind).not.toHaveBeenCalled()
  self.isStopping = true
  expect(await whyNotReady()).toBe('This peer is stopping.')
})
