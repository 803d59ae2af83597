// What is done to the peers. It stays within the promise: no more losses than `status` says it survives.

import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

const FEWEST_PEERS = 2
const MOST_PEERS = 6
/** The longest outlasts the lease and the suspicion, so the peer wakes to find itself declared dead. */
const FREEZES_MS = [300, 1500, 3500, 9000]
const WEIGHTS = { kill: 4, terminate: 2, freeze: 3, bounce: 2, wipe: 2, killTwo: 3, killAll: 1 }
const DISK_WEIGHTS = { fill: 2, fillAndBounce: 2, fillAll: 1 }
const FILLS_MS = [500, 2000, 5000]

const diskOf = ({ dir }) => dirname(dir)

export class Faults {
  /** Peers that were stopped and whose folders are intact. */
  down = []
  frozen = new Map()

  constructor(rig, random) {
    this.rig = rig
    this.box = rig.box
    this.disks = rig.disks
    this.random = random
  }

  get awake() {
    return this.box.livePeers.filter((peer) => !this.frozen.has(peer))
  }

  /** Applies one fault, and says what it was. */
  async next() {
    const weights = { ...WEIGHTS, ...(this.disks && DISK_WEIGHTS) }
    const kinds = Object.entries(weights).flatMap(([kind, weight]) => Array(weight).fill(kind))
    const [kind] = this.random.sample(kinds, 1)
    const least = kind === 'killTwo' ? 5 : FEWEST_PEERS + this.random.below(MOST_PEERS - FEWEST_PEERS + 1)
    await this.grow(least)
    this.checkNoneCrashed()
    const size = this.awake.length
    const victims = await this[kind]()
    const names = victims.map(({ id, wasMaster }) => (wasMaster ? `${id} (master)` : id))
    return `${kind} ${names.join(', ')} of ${size}`
  }

  kill() {
    return this.stop(1, 'SIGKILL')
  }

  killTwo() {
    return this.stop(2, 'SIGKILL')
  }

  async terminate() {
    const [peer] = await this.stop(1, 'SIGTERM')
    assert.equal((await peer.ended).code, 0, `peer ${peer.id} did not stop in good order`)
    return [peer]
  }

  /** Back before the others have given it up. */
  async bounce() {
    const victims = await this.kill()
    await this.restart(this.down.pop())
    return victims
  }

  async wipe() {
    const victims = await this.kill()
    const peer = this.down.pop()
    // A new peer has no room in hand for its log, so it needs some.
    this.disks?.empty(diskOf(peer))
    rmSync(peer.dir, { recursive: true, maxRetries: 5 })
    await this.restart(peer)
    return victims
  }

  async freeze() {
    const [peer] = await this.choose(1)
    peer.signal('SIGSTOP')
    const thaw = () => this.frozen.delete(peer) && peer.signal('SIGCONT')
    this.frozen.set(peer, sleep(this.random.sample(FREEZES_MS, 1)[0]).then(thaw))
    return [peer]
  }

  async killAll() {
    const peers = this.box.livePeers
    await this.rig.blackout(async () => {
      await Promise.all(peers.map((peer) => this.end(peer, 'SIGKILL')))
      await Promise.all(peers.map((peer) => this.restart(peer)))
    })
    return peers
  }

  async fill() {
    return this.fillDisksOf(await this.choose(1))
  }

  fillAll() {
    return this.fillDisksOf(this.box.livePeers)
  }

  /** It stops, in good order or not, and starts again with not a byte free. */
  async fillAndBounce() {
    const [peer] = await this.choose(1)
    this.disks.fill(diskOf(peer), FILLS_MS.at(-1))
    await this.end(peer, this.random.below(2) ? 'SIGKILL' : 'SIGTERM')
    await this.restart(peer)
    return [peer]
  }

  fillDisksOf(peers) {
    const [ms] = this.random.sample(FILLS_MS, 1)
    for (const peer of peers) this.disks.fill(diskOf(peer), ms)
    return peers
  }

  /** Empties the disks, and wakes and restarts every peer that still has its folder. */
  async calm() {
    for (const disk of this.disks?.mounted ?? []) this.disks.empty(disk)
    await Promise.all([...this.frozen.values(), ...this.down.splice(0).map((peer) => this.restart(peer))])
  }

  checkNoneCrashed() {
    for (const peer of this.box.peers)
      assert.ok(
        peer.isRunning || peer.wasEnded,
        `peer ${peer.id} exited by itself:\n${peer.stderr.slice(-3000)}`,
      )
  }

  async stop(count, signal) {
    const victims = await this.choose(count)
    await Promise.all(victims.map((peer) => this.end(peer, signal)))
    this.down.push(...victims)
    return victims
  }

  end(peer, signal) {
    peer.wasEnded = true
    this.frozen.delete(peer)
    return peer.kill(signal)
  }

  /** The master is among them half of the time. */
  async choose(count) {
    const { master } = await this.rig.margin(count, this.awake)
    const peers = this.random.sample(this.awake, MOST_PEERS)
    for (const peer of peers) peer.wasMaster = peer.id === master
    if (this.random.below(2)) peers.sort((a, b) => b.wasMaster - a.wasMaster)
    return peers.slice(0, count)
  }

  async grow(size) {
    const missing = Math.max(0, size - this.box.livePeers.length)
    const starts = Array.from({ length: missing }, () => {
      const old = this.down.shift()
      if (old && this.random.below(8) > 0) return this.restart(old)
      if (old) this.disks?.unmount(diskOf(old))
      return this.rig.startPeer()
    })
    await Promise.all(starts)
  }

  async restart({ dir, address }) {
    this.disks?.refill(diskOf({ dir }))
    if (this.random.below(2)) return this.rig.startPeer({ dir })
    try {
      return await this.rig.startPeer({ dir, args: ['--listen', address] })
    } catch (error) {
      // Any connection on this machine may have been given the port since.
      if (!/in use/.test(error.message)) throw error
      this.box.peers.findLast((peer) => peer.dir === dir).wasEnded = true
      return this.rig.startPeer({ dir })
    }
  }
}
