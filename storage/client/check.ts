import { mapConcurrently } from '../concurrency.ts'
import { blocksOf, type NamedFiles, RECOVERED_FOLDER } from '../files.ts'
import type { GatewayCall } from '../services.ts'

const BLOCKS_AT_ONCE = 4

export interface CheckReport {
  files: number
  bytes: number
  blocks: number
  /** Copies that failed their checksums or had vanished. The master remakes them from sound ones. */
  damagedCopies: number
  /** Files with a block that has fewer sound copies than it should, but at least one. */
  underReplicated: string[]
  /** Files with a block of which no live peer has a sound copy. */
  lost: string[]
  /** Files that a peer has offered back after a takeover. */
  recovered: string[]
}

/** Has every copy of every named file's blocks read through, on the peer that holds it. */
export async function checkStore(call: GatewayCall, signal?: AbortSignal): Promise<CheckReport> {
  const listAll = async (): Promise<NamedFiles> =>
    (await call((gateway) => gateway.files({ path: '/' }, signal), signal)).files
  const files = await listAll()
  const blocks = [...new Set(blocksOf(files.map(([, file]) => file)))]
  const results = await mapConcurrently(
    blocks,
    BLOCKS_AT_ONCE,
    (block, blockSignal) => call((gateway) => gateway.check({ block }, blockSignal), blockSignal),
    signal,
  )
  const lost = new Set(blocks.filter((_, i) => results[i].sound === 0))
  const short = new Set(blocks.filter((_, i) => results[i].sound < results[i].wanted))
  // A file that was removed during the check has lost nothing.
  const affected = short.size > 0 ? await listAll() : files
  const remaining = new Set(blocksOf(affected.map(([, file]) => file)))
  const filesWith = (bad: Set<string>): string[] =>
    affected
      .filter(([, file]) => file.extents.some(({ block }) => bad.has(block)))
      .map(([path]) => `/${path}`)
  const lostFiles = new Set(filesWith(lost))
  return {
    files: files.length,
    bytes: files.reduce((sum, [, { size }]) => sum + size, 0),
    blocks: blocks.length,
    damagedCopies: results.reduce((sum, { damaged }, i) => sum + (remaining.has(blocks[i]) ? damaged : 0), 0),
    underReplicated: filesWith(short).filter((path) => !lostFiles.has(path)),
    lost: [...lostFiles],
    recovered: files.map(([path]) => `/${path}`).filter((path) => path.startsWith(`/${RECOVERED_FOLDER}/`)),
  }
}
