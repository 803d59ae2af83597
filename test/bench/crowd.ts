// The product's membership and election on thousands of simulated peers.

import { codec } from '../../election/codec.ts'
import { Ledger } from '../sim/ledger.ts'
import { World } from '../sim/world.ts'
import { printTable } from './measure.ts'

const VOTERS = [...'abcde']
const CALM_MS = 20_000

/** They are told of each other directly, since simulating every join's gossip would take hours. */
function gather(peers) {
  const world = new World(1, (self) => new Ledger(self))
  for (const name of VOTERS) world.addHost(name, { join: VOTERS }).start()
  world.runUntil(() => world.hasConverged(), 30_000)
  for (let at = VOTERS.length; at < peers; at++) world.addHost(`w${at}`, { join: ['a'] }).start()
  const views = world.hosts.map(({ peer }) => peer.context.view)
  for (const view of views) for (const { self } of views) if (self !== view.self) view.set(self)

  const hostAt = new Map(
    world.hosts.flatMap((host) => [
      [host.name, host],
      [host.address, host],
    ]),
  )
  // The simulator's own lookups and relays are written for a handful of hosts.
  world.network.send = (sender, address, deliver) => {
    const host = hostAt.get(address)
    if (host.process) world.network.carry(sender.host, host, deliver)
    else world.network.reportLoss(sender, address)
  }
  world.network.gossip = () => {}
  world.runFor(6000)
  world.rumours = new Set()
  // As in node/net/gossip.ts, the same news within one second spreads once.
  world.network.gossip = (sender, rumour) => {
    const id = `${Math.floor(world.timeline.nowMs / 1000)} ${JSON.stringify(rumour)}`
    if (world.rumours.has(id)) return
    world.rumours.add(id)
    world.timeline.after(20, () => {
      for (const process of world.processes) if (process !== sender) process.hear(rumour)
    })
  }
  return world
}

function observe(peers) {
  const world = gather(peers)
  let bytes = 0
  world.observe = ({ host }, effect) => {
    if (effect.type === 'send' && !VOTERS.includes(host.name)) bytes += codec.pack(effect.message).length
  }
  world.runFor(CALM_MS)
  const bytesASecond = bytes / (peers - VOTERS.length) / (CALM_MS / 1000)

  const old = world.master
  const killedAtMs = world.timeline.nowMs
  old.kill()
  const knowsSuccessor = ({ participant }) => participant.master && participant.master.id !== old.id
  if (!world.runUntil(() => world.processes.every(knowsSuccessor), 30_000)) throw new Error('No failover')
  const failoverMs = world.timeline.nowMs - killedAtMs
  world.runFor(3000)
  return [String(peers), bytesASecond, failoverMs / 1000, String(world.rumours.size)]
}

export async function crowd({ peers = 2000 }) {
  printTable(
    'Simulated membership, with 2 ms links and gossip that takes 20 ms',
    [
      'Peers',
      'Bytes a second from each worker',
      'From SIGKILL until all know the new master, s',
      'Rumours about it',
    ],
    [20, 200, peers].map(observe),
  )
}
