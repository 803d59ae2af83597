import { expect, test } from 'vitest'
import { problemsOf } from '../../../node/peer/problems.ts'

const GIB = 2 ** 30
const ROOMY = { freeBytes: 50 * GIB, totalBytes: 100 * GIB }

function problems({ states = ['alive', 'alive', 'alive'], room = ROOMY, ...changes }) {
  const peers = states.map((state, at) => ({ id: `${at}`, address: `host${at}:7400`, state }))
  const present = new Map(peers.filter(({ state }) => state === 'alive').map(({ id }) => [id, ROOMY]))
  return problemsOf({ peers, present: present.set('0', room), voterMargin: 1, fewestCopies: 3, ...changes })
}

test.each([
  [{}],
  [{ states: ['alive', 'alive', 'alive', 'left'], fewestCopies: Infinity }],
  [{ room: { freeBytes: GIB / 2, totalBytes: GIB } }],
])('nothing is wrong with %j', (cluster) => {
  expect(problems(cluster)).toEqual([])
})

test.each([
  [{ states: ['alive', 'alive', 'suspect'] }, /^Not answering the master: host2:7400\./],
  [{ states: ['alive', ...Array(7).fill('dead')] }, /^Dead: host1:7400, .* and 2 more\..* mrpeer leave 1$/],
  [{ states: ['alive'], voterMargin: 0 }, /Add peers .* --join host0:7400$/],
  [{ fewestCopies: 1 }, /1 of its 3 copies/],
  [{ fewestCopies: 0 }, /no live copy/],
  [{ fewestCopies: 0, isCounting: true }, /still counting/],
  [{ room: { freeBytes: GIB, totalBytes: 100 * GIB } }, /nearly full on host0:7400 \(1024 MiB free\)/],
])('%j is told as %s', (cluster, sentence) => {
  expect(problems(cluster)).toEqual([expect.stringMatching(sentence)])
})
