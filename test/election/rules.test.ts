// Rules whose failure needs so exact a history that random faults seldom find it.
import { expect, test } from 'vitest'
import { Participant } from '../../election/index.ts'
import type { Entry } from '../../election/log/entries.ts'
import { blank } from '../../election/log/saved.ts'
import type { LeaseBody } from '../../election/messages.ts'
import { Tally } from '../sim/ledger.ts'

const cluster = { id: 'cluster', ancestors: [] }
const profile = (address: string) => ({ address, host: 'host', zone: '', pid: 0, slots: 1 })
const voters = (index: number, ids: string, pairHome: string | null = null): Entry => ({
  index,
  term: 1,
  kind: 'voters',
  voters: { ids: [...ids], pairHome },
})

/** Peer `a` in term 1, with an instant disk. The test plays all the others. */
function peerWith(entries: Entry[], commit: number) {
  const machine = new Tally()
  const peer = new Participant({
    saved: { ...blank('a', { cluster, term: 1, commit }), entries },
    self: profile('a'),
    join: [],
    home: { id: 'home', addresses: () => [] },
    machine,
    seed: 'seed',
    epochMs: 0,
  })
  const seen: string[] = []
  const drain = () => {
    const effects = peer.drain()
    seen.push(...effects.map((effect) => (effect.type === 'log' ? effect.text : effect.type)))
    if (!effects.some(({ type }) => type === 'write')) return
    peer.handle({ type: 'written' })
    drain()
  }
  const hear = (id: string, body: LeaseBody) => {
    const from = { ...profile(id), id, run: id, state: 'alive' as const, incarnation: 0, home: 'home' }
    peer.handle({ type: 'message', message: { cluster, from, to: 'a', notice: null, body } })
    drain()
  }
  const wait = (ticks: number) => {
    for (let tick = 0; tick < ticks; tick++) {
      peer.handle({ type: 'tick', epochMs: 0 })
      drain()
    }
  }
  drain()
  return { machine, seen, hear, wait }
}

test("an earlier term's entry commits only along with one of the master's own", () => {
  const command: Entry = { index: 2, term: 1, kind: 'command', bytes: Buffer.from('\xa1x', 'latin1') }
  const { machine, hear } = peerWith([voters(1, 'abc'), command], 1)
  hear('b', { type: 'pre-voted', granted: true, askedInTerm: 1, term: 1 })
  hear('b', { type: 'voted', granted: true, askedInTerm: 2, term: 2 })

  hear('b', { type: 'appended', index: 2, term: 2 })
  expect(machine.count).toBe(0)
  hear('b', { type: 'appended', index: 3, term: 2 })
  expect(machine.count).toBe(1)
})

test('a vote counts only in the term that it was cast in', () => {
  const { seen, hear, wait } = peerWith([voters(1, 'abc')], 1)
  hear('b', { type: 'pre-voted', granted: true, askedInTerm: 1, term: 1 })
  wait(10)
  hear('b', { type: 'pre-voted', granted: true, askedInTerm: 2, term: 2 })

  hear('c', { type: 'voted', granted: true, askedInTerm: 2, term: 2 })
  expect(seen).not.toContain('Won the lease of term 3')
  hear('c', { type: 'voted', granted: true, askedInTerm: 3, term: 3 })
  expect(seen).toContain('Won the lease of term 3')
})

test.each([
  [1, false],
  [2, true],
])('half of a pair claims the home only if it knows the pair committed: commit %i', (commit, claims) => {
  const { seen, wait } = peerWith([voters(1, 'abc'), voters(2, 'ab', 'home')], commit)
  wait(100)
  expect(seen.includes('claim')).toBe(claims)
})
