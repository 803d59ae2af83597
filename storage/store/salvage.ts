// Copies files that a takeover lost into the new cluster's store, by ordinary puts.

import { createHash, randomBytes } from 'node:crypto'
import { posix } from 'node:path'
import { isDeepStrictEqual } from 'node:util'
import type { BlockDisk } from '../blocks/disk.ts'
import type { Peers } from '../blocks/peers.ts'
import { exactly } from '../bytes.ts'
import { ignoring } from '../errors.ts'
import { blockId, blocksOf, type NamedFiles, ownerOf, RECOVERED_FOLDER, type StoredFile } from '../files.ts'
import type { StoreGateway, StoreHost, StoreMasterService } from '../services.ts'

export interface SalvageParts {
  host: StoreHost
  gateway: StoreGateway
  disk: BlockDisk
  peers: Peers
}

export interface Salvaged {
  /** The files that must be tried again. */
  left: NamedFiles
  /** The first failure, if there was one. The other files that are left wait for a holder to return. */
  error?: unknown
}

/**
 * One pass over the files of an old cluster. Those that one upload or job wrote come back in one put, in a folder
 * that is named after that owner. So every peer chooses the same place, and two versions of a path never clash.
 */
export class Salvage {
  private readonly readable = new Map<string, boolean>()

  constructor(
    private readonly parts: SalvageParts,
    private readonly isFirstPass: boolean,
    private readonly signal: AbortSignal,
  ) {}

  async run(files: NamedFiles): Promise<Salvaged> {
    if (files.length === 0) return { left: [] }
    const present = new Map((await this.parts.gateway.files({ path: '/' }, this.signal)).files)
    const missing = files.filter(([path, file]) => !isDeepStrictEqual(present.get(path), file))
    const folders = new Set([...present.keys()].map((path) => path.split('/', 2).join('/')))
    const left: NamedFiles[] = []
    let error: unknown
    for (const [owner, group] of byOwner(missing)) {
      const names = folderNames(owner, folders)
      const lacking = group.filter(([path]) => !names.taken.some((name) => present.has(`${name}/${path}`)))
      try {
        const waiting = await this.offer(lacking, names.free)
        await this.freeOriginals(group, waiting)
        left.push(waiting)
      } catch (failure) {
        error ??= failure
        left.push(group)
      }
    }
    return { left: left.flat(), error }
  }

  /** Puts the files that can be read, and gives those that may yet become readable. */
  private async offer(files: NamedFiles, folder: string): Promise<NamedFiles> {
    const ready: NamedFiles = []
    const waiting: NamedFiles = []
    for (const named of files.filter(([, { size }]) => size > 0)) {
      const absent = await this.absentBlocks(named[1])
      if (absent.length === 0) ready.push(named)
      // Garbage is collected from a holder that returns, so waiting for it is of no use.
      else if ((await this.locate(absent[0])).status !== 'garbage') waiting.push(named)
      else
        this.parts.host.warn(`mr:/${named[0]}, from before a takeover, is not offered back: its data is gone`)
    }
    // The blocks may be absent because they were freed after a put. Asking opens an upload, so it is done once.
    if (waiting.length > 0 && this.isFirstPass && !(await this.openUnlessPut(files))) return []
    // Empty files go with the last of the others, so that `_SUCCESS` does not come before a part.
    const last = waiting.length > 0 ? waiting : ready
    if (last.length > 0) for (const named of files) if (named[1].size === 0) last.push(named)
    const upload = ready.length > 0 && (await this.openUnlessPut(ready))
    if (upload) {
      const copies = await this.copy(ready, upload.owner)
      await this.parts.gateway.put({ ...upload, path: folder, files: copies, overwrite: false }, this.signal)
    }
    return waiting
  }

  /**
   * Gives an open upload and the id for its put, unless these files have been put. The ids follow from the files, and
   * the master remembers its answers. So a put that this peer made before a crash, or that another peer made, is not
   * made again even if the user has since removed the files. A refusal is remembered too, so each round has its own ids.
   */
  private async openUnlessPut(files: NamedFiles): Promise<{ owner: string; request: string } | undefined> {
    const { gateway } = this.parts
    const sorted = files.toSorted(([a], [b]) => (a < b ? -1 : 1))
    const digest = createHash('sha256').update(JSON.stringify(sorted)).digest('hex').slice(0, 32)
    for (let round = 0; ; round++) {
      const { owner } = await gateway.open({ request: `${digest} open ${round}` }, this.signal)
      const upload = { owner, request: `${digest} put ${round}` }
      if ((await gateway.renew({ owner }, this.signal)).open) return upload
      // A closed owner can put nothing, so this only asks how its round ended.
      const answer = gateway.put({ ...upload, path: '', files: [], overwrite: false }, this.signal)
      if (await answer.catch(ignoring('FAILED', 'EXISTS', 'USAGE', 'NOT_FOUND'))) return undefined
    }
  }

  /** The old blocks' owner is closed or unknown, so no new file may refer to them. */
  private async copy(files: NamedFiles, owner: string): Promise<NamedFiles> {
    const { gateway } = this.parts
    const copies = new Map<string, { block: string; length: number }>()
    const renamed = files.map(([path, { size, extents }]): NamedFiles[number] => {
      const moved = extents.map(({ block, offset, length }) => {
        const copy = copies.get(block) ?? { block: blockId(owner, randomBytes(8).toString('hex')), length: 0 }
        copy.length = Math.max(copy.length, offset + length)
        copies.set(block, copy)
        return { block: copy.block, offset, length }
      })
      return [path, { size, extents: moved }]
    })
    try {
      for (const [original, { block, length }] of copies) {
        const { body } = await gateway.read({ block: original, offset: 0, length }, this.signal)
        await gateway.write({ block, length, body: exactly(length, body) }, this.signal)
        if (!(await gateway.renew({ owner }, this.signal)).open) break
      }
    } catch (error) {
      if (!this.signal.aborted) await gateway.abandon({ owner }, this.signal)
      throw error
    }
    return renamed
  }

  /** The master never collects a block whose owner it does not know, so this peer has those deleted. */
  private async freeOriginals(files: NamedFiles, waiting: NamedFiles): Promise<void> {
    const { host, disk, peers } = this.parts
    const needed = blocksIn(waiting)
    for (const block of blocksIn(files)) {
      if (needed.has(block)) continue
      const { status, holders, damaged } = await this.locate(block)
      if (status !== 'unknown') continue
      const order = { garbage: [block], damaged: [] }
      for (const id of [...holders, ...damaged].filter((holder) => holder !== host.id)) {
        await peers.call(id, (peer, link) => peer.collect(order, link), this.signal)
      }
      await disk.remove(block)
    }
  }

  private async absentBlocks(file: StoredFile): Promise<string[]> {
    const { disk, gateway } = this.parts
    const blocks = blocksOf([file])
    for (const block of blocks.filter((name) => !this.readable.has(name))) {
      const isHere = (await disk.verify(block)) !== undefined
      this.readable.set(block, isHere || (await gateway.check({ block }, this.signal)).sound > 0)
    }
    return blocks.filter((block) => !this.readable.get(block))
  }

  private locate(block: string): ReturnType<StoreMasterService['locate']> {
    return this.parts.host.master().locate({ block }, this.signal)
  }
}

export function blocksIn(files: NamedFiles): Set<string> {
  return new Set(blocksOf(files.map(([, file]) => file)))
}

/** An empty file has no block to tell its owner, so it goes with the nearest file that has one. */
function byOwner(files: NamedFiles): Map<string, NamedFiles> {
  const ownerAt = new Map<string, string>()
  for (const [path, { extents }] of files) {
    if (extents.length > 0) for (const above of upFrom(path)) ownerAt.set(above, ownerOf(extents[0].block))
  }
  const groups = new Map<string, NamedFiles>()
  for (const named of files) {
    const owner = ownerAt.get(upFrom(named[0]).find((above) => ownerAt.has(above)) ?? '')
    if (owner === undefined) continue
    const group = groups.get(owner) ?? []
    group.push(named)
    groups.set(owner, group)
  }
  return groups
}

/** The path, and then each folder above it but the root. */
function upFrom(path: string): string[] {
  return path === '.' ? [] : [path, ...upFrom(posix.dirname(path))]
}

/** An owner's files get a further folder when some of them come back later than the rest. */
function folderNames(owner: string, folders: Set<string>): { taken: string[]; free: string } {
  const taken: string[] = []
  for (let count = 1; ; count++) {
    const name = `${RECOVERED_FOLDER}/${owner}${count > 1 ? `.${count}` : ''}`
    if (!folders.has(name)) return { taken, free: name }
    taken.push(name)
  }
}
