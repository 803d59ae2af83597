import type { BlockDisk } from '../blocks/disk.ts'
import type { Peers } from '../blocks/peers.ts'
import type { BlockReader } from '../blocks/reader.ts'
import { exactly } from '../bytes.ts'
import { StorageError } from '../errors.ts'
import { BLOCK_BYTES } from '../files.ts'
import type { BlockService, Bytes } from '../services.ts'
import type { Recovery } from './recovery.ts'
import type { Reporter } from './reporter.ts'
import type { Stager } from './stager.ts'

export function blockService(
  disk: BlockDisk,
  reader: BlockReader,
  reporter: Reporter,
  stager: Stager,
  peers: Peers,
  recovery: Recovery,
): BlockService {
  const { inventory } = disk

  function refuseIfLeaving(): void {
    if (inventory.leaving) throw new StorageError('LEAVING', 'it is leaving the cluster')
  }

  async function take(block: string, body: Bytes, reportLater = false): Promise<Record<string, never>> {
    refuseIfLeaving()
    if (inventory.stateOf(block) !== 'sound') await disk.write(block, body)
    // A report that leaves now is ahead of whatever follows from the write, such as a count of its copies.
    const mayOvertake = reportLater && !reporter.isSending
    const reported = reporter.flush()
    if (!mayOvertake) await reported
    // A drain that began meanwhile may have ended without seeing this copy, so the writer must not count it.
    refuseIfLeaving()
    return {}
  }

  return {
    async write({ block, length, body, reportLater }) {
      if (length > BLOCK_BYTES) throw new StorageError('USAGE', `a block holds ${BLOCK_BYTES} bytes at most`)
      return take(block, exactly(length, body), reportLater)
    },

    async copy({ block, holders, isMove }, signal) {
      if (isMove && !(await disk.hasRoomToSpare())) throw new StorageError('DISK', 'it has no room to spare')
      return take(block, reader.readFrom(holders, { block, offset: 0, length: BLOCK_BYTES }, signal))
    },

    relay({ block, holder, target }, signal) {
      return peers.call(target, (peer, link) => peer.copy({ block, holders: [holder] }, link), signal)
    },

    async read(extent) {
      return { length: await disk.available(extent), body: disk.read(extent) }
    },

    async verify({ block, ticket = 0 }) {
      inventory.keepFor(ticket)
      // A copy leaves the inventory before its file is deleted, so a readable file may still be on its way
      // out.
      const sound = (await disk.verify(block)) !== undefined && inventory.stateOf(block) === 'sound'
      if (!sound) await reporter.flush()
      return { sound, wasTrimmed: inventory.wasTrimmed(block) }
    },

    async trim({ block, ticket, run }) {
      if (inventory.mayTrim(ticket, run) && !stager.isInUse(block)) {
        inventory.noteTrimmed(block)
        await disk.remove(block)
      }
      await reporter.flush()
      return {}
    },

    async collect({ garbage, damaged }) {
      for (const block of await recovery.withoutSpared(garbage)) await disk.remove(block)
      for (const block of damaged) if (inventory.stateOf(block) === 'damaged') await disk.remove(block)
      await reporter.flush()
      return {}
    },
  }
}
