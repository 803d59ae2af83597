// Machines as network namespaces on a bridge of their own, with no route to anything else.

import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { onTestFinished } from 'vitest'
import { until } from '../support/sandbox.ts'

const PORT = 7400

const ip = (...args) => execFileSync('ip', args)

export function makeNamespace(name) {
  ip('netns', 'add', name)
  onTestFinished(() => void ip('netns', 'delete', name))
  ip('-n', name, 'link', 'set', 'lo', 'up')
  return name
}

export function makeMachines(box, count) {
  const stem = `mrpeer-test-${randomBytes(4).toString('hex')}`
  const hub = makeNamespace(`${stem}-hub`)
  ip('-n', hub, 'link', 'add', 'name', 'lan', 'up', 'type', 'bridge')
  const key = randomBytes(32).toString('hex')
  return Array.from({ length: count }, (_, index) => new Machine(box, { stem, hub, key, index }))
}

/** Runs the same `mrpeer start --join` line on each of `count` machines, and waits for one cluster. */
export async function startMachines(box, count) {
  const machines = makeMachines(box, count)
  const args = ['--join', machines.map(({ address }) => address).join()]
  for (const machine of machines) machine.peer = await box.startPeer({ ...machine.options, args })
  await machines[0].untilWhole(count)
  return machines
}

class Machine {
  constructor(box, { stem, hub, key, index }) {
    this.box = box
    this.host = `10.77.0.${index + 1}`
    this.address = `${this.host}:${PORT}`
    this.namespace = makeNamespace(`${stem}-${index}`)
    this.options = {
      prefix: ['ip', 'netns', 'exec', this.namespace],
      env: { MRPEER_HOME: box.path(`home-${index}`), MRPEER_KEY: key },
    }
    ip('-n', hub, 'link', 'add', `port${index}`, 'type', 'veth', 'peer', 'eth0', 'netns', this.namespace)
    ip('-n', hub, 'link', 'set', `port${index}`, 'master', 'lan', 'up')
    ip('-n', this.namespace, 'address', 'add', `${this.host}/24`, 'dev', 'eth0')
    ip('-n', this.namespace, 'link', 'set', 'eth0', 'up')
    this.nft('add table ip cuts; add chain ip cuts in { type filter hook input priority 0; }')
  }

  nft(rules) {
    ip('netns', 'exec', this.namespace, 'nft', rules)
  }

  /** Drops what these machines send here. What goes the other way still arrives. */
  ignore(others) {
    this.nft(`add rule ip cuts in ip saddr { ${others.map(({ host }) => host).join()} } drop`)
  }

  cutOff(others) {
    this.ignore(others)
    for (const other of others) other.ignore([this])
  }

  heal() {
    this.nft('flush chain ip cuts in')
  }

  async json(...args) {
    return (await this.box.ok([...args, '--json'], this.options)).json()
  }

  untilStatus(what, holds) {
    return until(what, async () => {
      const status = await this.json('status')
      return holds(status) && status
    })
  }

  untilWhole(count) {
    return this.untilStatus(
      'one whole cluster',
      ({ peers, survives }) =>
        survives > 0 && peers.filter(({ state }) => state === 'alive').length === count,
    )
  }
}
