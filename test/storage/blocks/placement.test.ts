import { expect, test } from 'vitest'
import { pack } from '../../../storage/blocks/local-files.ts'
import { choosePeers } from '../../../storage/blocks/placement.ts'
import { Counts } from '../../../storage/collections.ts'
import { BLOCK_BYTES } from '../../../storage/index.ts'
import { member } from '../support.ts'

const choose = (candidates, block, loadOf = () => 0) =>
  choosePeers({ block, count: 3, candidates, holders: [], loadOf })

test('copies spread over zones, then hosts, and avoid suspects', () => {
  const places = ['a1', 'a1', 'a1', 'a2', 'b3', 'b3']
  const members = places.map((host, i) => member(`p${i}`, { zone: host[0], host }))
  members.push(member('slow', { zone: 'c', state: 'suspect' }))
  for (let i = 0; i < 50; i++) {
    const hosts = choose(members, `block ${i}`).map(({ host }) => host)
    expect(hosts.sort()).toEqual(['a1', 'a2', 'b3'])
  }
})

test('copies spread evenly, whether or not the load is known', () => {
  const members = Array.from({ length: 6 }, (_, i) => member(`p${i}`))
  const [known, blind] = [new Counts(), new Counts()]
  for (let i = 0; i < 1000; i++) {
    for (const { id } of choose(members, `block ${i}`, (peer) => known.of(peer))) known.add(id)
    for (const { id } of choose(members, `block ${i}`)) blind.add(id)
  }
  for (const { id } of members) {
    expect(known.of(id)).toBe(500)
    expect(Math.abs(blind.of(id) - 500)).toBeLessThan(60)
  }
})

test('small files share a block, and a large one starts on a border', () => {
  const sizes = [10, 0, 20, BLOCK_BYTES + 5, 30, BLOCK_BYTES - 1]
  const blocks = pack(sizes.map((size) => ({ path: '', size })))
  expect(blocks.map((slices) => slices.map(({ length }) => length))).toEqual([
    [10, 20],
    [BLOCK_BYTES],
    [5, 30],
    [BLOCK_BYTES - 1],
  ])
})
