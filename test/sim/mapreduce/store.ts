// One peer's blocks, on a disk that is a Map. The decisions are the product's: Inventory and Repair.

import { crc32 } from 'node:zlib'
import { Inventory } from '../../../storage/blocks/inventory.ts'
import { COPIES, choosePeers, isLive } from '../../../storage/blocks/placement.ts'
import { BLOCK_BYTES, blockId } from '../../../storage/files.ts'
import { spawn } from './calls.ts'

const IDLE_REPORT_MS = 5000
const REPORT_POLL_MS = 100
const FLUSH_WAIT_MS = 1000

/** Half of the blocks are full, and the rest have any whole number of MiB. */
export function bytesOf(block) {
  return Math.min(BLOCK_BYTES, (1 + (crc32(block) % 64)) * 2 ** 20)
}

export class SimStore {
  isDue = true

  constructor(peer) {
    this.peer = peer
    this.calls = peer.calls
    this.disk = peer.application.diskOf(peer.process.host)
    this.inventory = new Inventory(peer.id, peer.run)
    for (const block of this.disk.keys()) this.inventory.set(block, 'sound', bytesOf(block))
    const { oracle } = peer.application
    Object.assign(this.calls.handlers, {
      writeBlock: ({ block, content }) => this.keep(block, content),
      copyBlock: ({ block, holders }) => this.copy(block, holders),
      readBlock: ({ block }) => this.disk.get(block),
      verifyBlock: ({ block, ticket }) => {
        this.inventory.keepFor(ticket)
        return this.disk.has(block)
      },
      trimBlock: ({ block, ticket, run }) => this.trim(block, ticket, run),
      collectBlocks: ({ garbage }) => {
        for (const block of garbage) if (this.remove(block)) oracle.collected(peer, block)
        return true
      },
    })
    spawn(this.report())
  }

  /** Gives the stored file once three peers, or all the live ones, have it. */
  *write(owner, content) {
    const block = blockId(owner, this.peer.world.random.id())
    this.peer.application.oracle.contents.set(block, content)
    const holders = []
    for (let tries = 0; tries < 12; tries++) {
      const candidates = this.peer.participant.members().filter(isLive)
      if (holders.length >= Math.min(COPIES, candidates.length)) {
        return { size: 1, extents: [{ block, offset: 0, length: 1 }] }
      }
      const loadOf = () => this.peer.world.random.below(3)
      const [target] = choosePeers({ block, count: 1, candidates, holders, loadOf })
      if (target && (yield this.calls.call(target.id, 'writeBlock', { block, content }))) holders.push(target)
      else yield this.calls.sleep(100)
    }
    return undefined
  }

  *read({ extents: [{ block }] }) {
    return (
      this.disk.get(block) ?? (yield* this.readFrom(yield* this.calls.master('locate', { block }), block))
    )
  }

  *readFrom(holders, block) {
    for (const holder of holders) {
      const content = yield this.calls.call(holder, 'readBlock', { block })
      if (content !== undefined) return content
    }
    return undefined
  }

  *copy(block, holders) {
    const content = yield* this.readFrom(holders, block)
    return content === undefined ? 'no source' : yield* this.keep(block, content)
  }

  *keep(block, content) {
    yield this.calls.sleep(this.peer.world.conditions.syncMs * this.peer.world.random.fraction())
    this.disk.set(block, content)
    this.note(block, 'sound')
    yield* this.flush()
    return 'done'
  }

  *trim(block, ticket, run) {
    const { application } = this.peer
    if (this.inventory.mayTrim(ticket, run) && this.remove(block)) {
      application.oracle.trimmed(this.peer, block)
      application.onTrim?.(block)
    }
    yield* this.flush()
    return true
  }

  /** As the product does, so that the master knows of a change as soon as it is acknowledged. */
  *flush() {
    for (
      let waitedMs = 0;
      (this.isDue || this.isReporting) && waitedMs < FLUSH_WAIT_MS;
      waitedMs += REPORT_POLL_MS
    ) {
      yield this.calls.sleep(REPORT_POLL_MS)
    }
  }

  remove(block) {
    this.note(block, 'gone')
    return this.disk.delete(block)
  }

  note(block, state) {
    this.inventory.set(block, state, bytesOf(block))
    this.isDue = true
  }

  *report() {
    for (let idleMs = 0; ; idleMs += REPORT_POLL_MS) {
      yield this.calls.sleep(REPORT_POLL_MS)
      if (!this.isDue && idleMs < IDLE_REPORT_MS) continue
      this.isDue = false
      this.isReporting = true
      idleMs = 0
      if (!(yield* this.calls.master('reportBlocks', this.inventory.nextReport(false)))) {
        yield* this.calls.master('reportBlocks', this.inventory.nextReport(true))
      }
      this.isReporting = false
    }
  }
}

/** The simulator's counterpart of storage/repair/carry-out.ts. */
export function* carryOut(order, { calls }) {
  const commit = (namespace) => calls.request({ type: 'propose', command: { namespace } })
  if (order.type === 'copy') return (yield calls.call(order.target, 'copyBlock', order)) ?? 'failed'
  if (order.type === 'expire')
    return (yield commit({ type: 'abandon', owner: order.owner })).error ? 'failed' : 'done'
  if (order.type === 'collect') {
    const { error } = yield calls.request({ type: 'confirm' })
    return !error && (yield calls.call(order.peer, 'collectBlocks', order)) ? 'done' : 'failed'
  }
  const { value } = yield commit({
    type: 'trim',
    trims: order.trims.map(({ block, keepers }) => ({ block, keepers })),
  })
  if (!value) return 'failed'
  for (const { block, keepers, surplus } of order.trims) {
    const ticket = value.value
    for (const keeper of keepers)
      if (!(yield calls.call(keeper, 'verifyBlock', { block, ticket }))) return 'failed'
    for (const { id, run } of surplus) yield calls.call(id, 'trimBlock', { block, ticket, run })
  }
  return 'done'
}
