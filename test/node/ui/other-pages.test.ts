import { expect, test } from 'vitest'
import { otherPages } from '../../../node/ui/page/other-pages.ts'

/** Each peer is its address and where it serves HTTP. The first is the one that was asked. */
const ONE_MACHINE = ['127.0.0.1:7400 127.0.0.1:8400', '127.0.0.1:7401 127.0.0.1:8401']
const OPENED = ['127.0.0.1:7400 0.0.0.0:8400', '127.0.0.1:7401 0.0.0.0:8401']
const MACHINES = [
  'a:7400 0.0.0.0:8400',
  'a:7401 127.0.0.1:8401',
  'b:7400 [::]:8400',
  'c:7400 127.0.0.1:8400',
  'd:7400 10.0.0.4:80',
]

function linksFrom(host, lines, { isRelayed = false, dead = [] } = {}) {
  const served = new Map(lines.map((line) => line.split(' ')))
  const peers = [...served.keys()].map((id) => ({
    id,
    address: id,
    state: dead.includes(id) ? 'dead' : 'alive',
  }))
  const overview = { peers, askedPeer: peers[0].id, isRelayed }
  return otherPages(overview, served, new URL(`http://${host}`)).map((page) => page.host)
}

test.each([
  ['127.0.0.1:8400', ONE_MACHINE, ['127.0.0.1:8401']],
  ['localhost:8400', ONE_MACHINE, ['127.0.0.1:8401']],
  ['localhost:9000', ONE_MACHINE, []],
  ['server:8400', OPENED, ['server:8401']],
  ['a:8400', MACHINES, ['b:8400', '10.0.0.4:80']],
  ['localhost:8400', MACHINES, ['127.0.0.1:8401', 'b:8400', '10.0.0.4:80']],
])('a page at %s links only to the pages that its browser can reach', (host, peers, links) => {
  expect(linksFrom(host, peers)).toEqual(links)
})

test("a relay's page links to the peer that it asked too, and no page links to a dead peer", () => {
  expect(linksFrom('127.0.0.1:9000', ONE_MACHINE, { isRelayed: true })).toEqual([
    '127.0.0.1:8400',
    '127.0.0.1:8401',
  ])
  expect(linksFrom('127.0.0.1:9000', MACHINES, { isRelayed: true, dead: ['b:7400'] })).toEqual([
    'a:8400',
    '10.0.0.4:80',
  ])
})
