// Says how an attempt ends when something goes wrong around it. Trouble that another peer would be spared makes it
// `lost`, which is free. Trouble that every peer would meet makes it `failed`, which is charged to the task.

import { access, constants, lstat, readdir, statfs } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { isDiskFull } from '../../jobs/index.ts'
import { messageOf, S3Error } from '../../storage/index.ts'
import { inMegabytes } from '../disk-space.ts'
import { Blocked, NoRoom } from '../errors.ts'
import type { OutputTarget } from '../files/sink.ts'
import { type JobFile, pathOf } from '../files/source.ts'
import type { Ending } from '../protocol.ts'
import type { Tools } from './ports.ts'

const FULL_BELOW_BYTES = 2 ** 20

/** A step's plan does not fit in a message, or an attempt has written too many files. */
export class TooLarge extends Error {
  override readonly name = 'TooLarge'
}

export interface Surroundings {
  tools: Tools
  inputs: JobFile[]
  output: OutputTarget
  /** The folders that the attempt writes in. */
  dirs: string[]
}

export function endingOf(error: unknown): Ending {
  if (error instanceof NoRoom) return charged(error.message)
  if (error instanceof TooLarge || (error instanceof S3Error && error.remedy === 'none'))
    return { status: 'failed', failure: { message: error.message, records: [], permanent: true } }
  if (isDiskFull(error)) return { status: 'lost', reason: messageOf(error), isDiskFull: true }
  return { status: error instanceof Blocked ? 'blocked' : 'lost', reason: messageOf(error) }
}

/** It must be asked before the attempt's files are removed, which makes room again. */
export async function reconsider(
  ending: Ending,
  { tools, inputs, output, dirs }: Surroundings,
): Promise<Ending> {
  if (ending.status === 'failed') {
    const path = await missingOnlyHere(inputs, tools)
    return path
      ? { status: 'lost', reason: `${path} is on other peers and not here; is it mounted?` }
      : ending
  }
  if (ending.status !== 'lost' || !ending.isDiskFull) return ending
  if (output.kind === 'folder' && (await isFull(dirname(output.path)))) {
    const writer = tools.peer?.name ?? 'this machine'
    return charged(`${writer} has no room to write ${output.path} (${ending.reason}); free some space`)
  }
  const [own, all] = await Promise.all([bytesIn(dirs), bytesIn([tools.scratchDir])])
  // A task that found the disk full wrote too little to say anything of its need.
  const need = own < FULL_BELOW_BYTES ? '' : `, and this task alone needs more than ${inMegabytes(own)}`
  const usage = `its scratch folder ${tools.scratchDir} holds ${inMegabytes(all)}${need}`
  return { ...ending, reason: `${ending.reason} (${usage})` }
}

/** Other attempts remove their files meanwhile, and what has gone counts as nothing. */
async function bytesIn(paths: string[]): Promise<number> {
  let bytes = 0
  for (const path of paths) {
    const stats = await lstat(path).catch(() => undefined)
    const names = stats?.isDirectory() ? await readdir(path).catch(() => []) : []
    bytes += (stats?.size ?? 0) + (await bytesIn(names.map((name) => join(path, name))))
  }
  return bytes
}

function charged(message: string): Ending {
  return { status: 'failed', failure: { message, records: [], permanent: false } }
}

async function missingOnlyHere(inputs: JobFile[], { peer }: Tools): Promise<string | undefined> {
  for (const input of inputs) {
    const path = pathOf(input)
    if (!path || (await isReadable(path))) continue
    return (await peer?.othersCanRead(path)) ? path : undefined
  }
  return undefined
}

function isReadable(path: string): Promise<boolean> {
  return access(path, constants.R_OK).then(
    () => true,
    () => false,
  )
}

function isFull(dir: string): Promise<boolean> {
  return statfs(dir).then(
    ({ bavail, bsize }) => bavail * bsize < FULL_BELOW_BYTES,
    () => false,
  )
}
