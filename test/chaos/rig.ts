import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { Sandbox, until } from '../support/sandbox.ts'
import { Disks } from './disks.ts'

/** Several times what any task needs here, and little enough to be overrun quickly. */
export const TASK_MEMORY_MB = 384

/** What the faults and the workloads share: the cluster, its client, and the record of what happened. */
export class Rig {
  box = new Sandbox()
  tally = {
    faults: 0,
    jobs: 0,
    pipelines: 0,
    queries: 0,
    watchedChanges: 0,
    mostTasksReused: 0,
    fileOperations: 0,
    refusals: 0,
  }
  /** The jobs that failed, in a way that they may. */
  judged = new Set()
  /** Odd while every peer is down. */
  blackoutEdges = 0

  constructor({ hasDisks }) {
    if (hasDisks) this.disks = new Disks(this.box)
  }

  async start(size) {
    await Promise.all(Array.from({ length: size }, () => this.startPeer()))
    this.client = await this.box.connect()
    await this.box.settled(this.client)
  }

  startPeer({ dir, args } = {}) {
    // A fault that is under way when the run fails must leave no peer behind.
    if (this.isOver) throw new Error('The run is over')
    dir ??= this.disks && join(this.disks.mount(), 'peer')
    return this.box.startPeer({
      dir,
      args,
      env: { MRPEER_TASK_MEMORY_MB: String(TASK_MEMORY_MB), CHAOS_RUN: this.box.dir },
    })
  }

  /** The peers and all that they have started. A list of pids would not do, since a long run uses each number many times. */
  processes() {
    const read = (pid, file) => {
      try {
        return readFileSync(`/proc/${pid}/${file}`, 'utf8').split('\0')
      } catch {
        return []
      }
    }
    return readdirSync('/proc')
      .filter((pid) => /^\d+$/.test(pid) && read(pid, 'environ').includes(`CHAOS_RUN=${this.box.dir}`))
      .map((pid) => `${pid} ${read(pid, 'cmdline').join(' ')}`)
  }

  /** It waits for nothing, so that it can be the last thing that this process does. */
  halt() {
    this.isOver = true
    for (const peer of this.box.livePeers) peer.signal('SIGKILL')
    this.disks?.unmountAll()
  }

  /** Whether a failure of work that began then is one that a full disk accounts for. */
  isForLackOfRoom(message, sinceMs) {
    if (!this.disks?.explain(message, sinceMs)) return false
    this.tally.refusals++
    return true
  }

  /** A write may be refused for lack of room. Gives `refused` if it was. */
  async unlessFull(operation, refused) {
    const sinceMs = performance.now()
    try {
      return await operation()
    } catch (error) {
      if (!this.isForLackOfRoom(error.message, sinceMs)) throw error
      await sleep(500)
      return refused
    }
  }

  /** Waits until `status` itself says that the cluster can take this many losses. */
  margin(losses, awake) {
    return until(`a margin of ${losses}`, async () => {
      const status = await this.client.status()
      // A peer that the master has yet to hear of is about to change the margin.
      const isKnown = ({ pid }) => status.peers.some((peer) => peer.pid === pid && peer.state === 'alive')
      return status.master && status.survives >= losses && awake.every(isKnown) && status
    })
  }

  async blackout(during) {
    this.blackoutEdges++
    await during()
    await until('a master', async () => (await this.client.status().catch(() => {}))?.master)
    this.blackoutEdges++
  }

  /** A client may give up while every peer is down, and at no other time. Gives undefined if it did. */
  async unlessBlackout(operation) {
    const edges = this.blackoutEdges
    try {
      return await operation()
    } catch (error) {
      const wasDark = edges % 2 === 1 || edges !== this.blackoutEdges
      if (!wasDark || !['NO_CLUSTER', 'FAILED'].includes(error.code)) throw error
      await sleep(200)
    }
  }

  async despiteBlackouts(operation) {
    for (;;) {
      const outcome = await this.unlessBlackout(async () => ({ value: await operation() }))
      if (outcome) return outcome.value
    }
  }
}
