// Unpacks an archive once on each peer, into a folder beside it. No member can write outside that folder.

import { existsSync } from 'node:fs'
import { link, mkdir, rename, rm, symlink, writeFile } from 'node:fs/promises'
import { dirname, isAbsolute, join } from 'node:path'
import type { AttemptContext } from '../../engine/attempt.ts'
import { isLoss, Refusal } from '../../engine/faults.ts'
import type { Shipped } from '../spec.ts'
import type { Member } from './members.ts'

/** As in Hadoop, all of a job's files can be run, and none written, since tasks share them. */
export const SHIPPED_MODE = 0o555

/** Returns the folder. Tasks that race each unpack a copy, and the first copy to be finished is kept. */
export async function unpackOnce(
  source: string,
  name: string,
  format: NonNullable<Shipped['archive']>,
  attempt: AttemptContext,
): Promise<string> {
  const dir = `${source}.unpacked`
  if (existsSync(dir)) return dir
  const { membersOf } = await import('./members.ts')
  const draft = attempt.scratchPath()
  try {
    await unpack(membersOf(source, format), draft, () => attempt.tick())
  } catch (error) {
    attempt.throwIfAborted()
    if (isLoss(error)) throw error
    const kind = format === 'zip' ? 'zip' : 'tar'
    throw new Refusal(
      `The archive ${name} cannot be unpacked: ${(error as Error).message}; ` +
        `if it is cut short or not a ${kind} file, pack it again`,
    )
  }
  await rename(draft, dir).catch((error) => {
    if (!existsSync(dir)) throw error
    return rm(draft, { recursive: true })
  })
  return dir
}

/** Symbolic links are made last, after every folder, so nothing is ever written through one. */
async function unpack(members: AsyncIterable<Member>, dir: string, onProgress: () => void): Promise<void> {
  const symlinks = new Map<string, string>()
  await mkdir(dir)
  for await (const member of members) {
    const path = within(dir, member.name)
    await mkdir(member.kind === 'folder' ? path : dirname(path), { recursive: true })
    if (member.kind !== 'folder') await rm(path, { force: true })
    if (member.kind === 'file') await writeFile(path, member.bytes, { mode: SHIPPED_MODE })
    else if (member.kind === 'hardlink') await link(within(dir, member.target), path)
    else if (member.kind === 'symlink') symlinks.set(path, member.target)
    onProgress()
  }
  for (const [path, target] of symlinks) await symlink(target, path)
}

function within(dir: string, name: string): string {
  if (isAbsolute(name) || name.split('/').includes('..')) throw new Error(`${name} lies outside its folder`)
  return join(dir, name)
}
