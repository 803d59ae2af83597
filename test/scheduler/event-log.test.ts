import { expect, it } from 'vitest'
import { EventLog } from '../../scheduler/history/events.ts'

const member = (id, state = 'alive', run = `${id}1`) => ({ id, address: `${run}:7400`, run, state })
const told = (log) => log.withCosts([]).map(({ address, kind, atMs }) => `${atMs} ${address} ${kind}`)

/** `deaths` has the times at which runs were seen to end. */
function review(log, atMs, members, deaths = {}) {
  const departureOf = (run) => deaths[run] && { kind: 'died', atMs: deaths[run] }
  for (const event of log.due(members, departureOf, atMs)) log.add(event)
  expect(log.due(members, departureOf, atMs)).toEqual([])
}

it("puts a master's death before its successor, with the address that it had", () => {
  const log = new EventLog()
  review(log, 0, [member('a')])
  log.add({ kind: 'elected', peer: 'a', address: 'a', term: 1, atMs: 0 })
  log.add({ kind: 'elected', peer: 'b', address: 'b', term: 2, atMs: 60_000 })
  review(log, 60_200, [member('a', 'suspect')], { a1: 60_100 })
  review(log, 70_000, [member('a', 'alive', 'a2')], { a1: 60_100 })
  expect(told(log)).toEqual([
    '0 a1:7400 joined',
    '0 a elected',
    '59999 a1:7400 died',
    '60000 b elected',
    '70000 a2:7400 returned',
  ])
})

it('claims no time of death that no one saw, also after a snapshot', () => {
  const before = new EventLog()
  review(before, 0, [member('a'), member('b'), member('c')])
  const log = new EventLog(structuredClone(before.snapshot()))
  const members = [member('a', 'alive', 'a2'), member('b', 'dead')]
  review(log, 5000, members)
  for (const event of log.missing(members, 15_000)) log.add(event)
  expect(told(log).slice(3)).toEqual([
    '5000 a2:7400 restarted',
    '5000 b1:7400 missing',
    '15000 c1:7400 missing',
  ])
  expect(log.missing(members, 16_000)).toEqual([])
})

it('stays bounded, however many peers come and go', () => {
  const log = new EventLog()
  for (let at = 0; at < 1000; at++)
    for (const state of ['alive', 'left']) review(log, at, [member(`p${at}`, state)])
  expect(log.snapshot().events).toHaveLength(300)
  expect(log.snapshot().present).toEqual([])
})
