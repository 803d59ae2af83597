import { existsSync } from 'node:fs'
import { chmod, mkdir, readdir, writeFile } from 'node:fs/promises'
import { join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { isDiskFull } from '../../jobs/index.ts'
import { codeOf, MrpeerError } from '../errors.ts'
import { homeDir, PRIVATE_FOLDER } from './home.ts'
import { tryLock } from './lock.ts'
import { forgetPeer, type RunningPeer, recordPeer, runningPeers } from './running.ts'

/** An empty file, so that it cannot be seen half written. Its name carries the layout's version. */
const MARKER_PREFIX = 'mrpeer-folder-'
const MARKER = `${MARKER_PREFIX}v1`
/** What a file system, or the Finder on a Mac, puts in a folder unasked. */
const SYSTEM_NAMES = ['lost+found', '.DS_Store']
const MAX_DEFAULT_FOLDERS = 1024
const ANNOUNCE_RETRY_MS = 1000

/** A peer's data folder, locked until it is released or the process dies. */
export interface PeerFolder {
  /** Absolute. */
  dir: string
  /** Tells this home's clients and peers where the peer listens. On a full disk it warns, and does so once there is room. */
  announce(
    address: string,
    warn?: (message: string) => void,
    details?: Pick<RunningPeer, 'guestId' | 'logFile'>,
  ): Promise<void>
  release(): Promise<void>
}

/** Claims `dir`, or else the first of the home's folders that no running peer has. Guests have folders of their own. */
export async function claimFolder(dir?: string, kind: 'peers' | 'guests' = 'peers'): Promise<PeerFolder> {
  if (dir !== undefined) {
    const folder = await tryClaim(resolve(dir))
    if (folder) return folder
    throw new MrpeerError('EXISTS', `Another peer runs on ${dir}: stop it, or give this one its own --dir`)
  }
  for (let number = 1; number <= MAX_DEFAULT_FOLDERS; number++) {
    const folder = await tryClaim(join(homeDir(), kind, String(number)))
    if (folder) return folder
  }
  throw new MrpeerError('FAILED', `${MAX_DEFAULT_FOLDERS} peers already run in ${homeDir()}: stop some`)
}

/** How many of the home's folders have been used by a peer. */
export async function countDefaultFolders(): Promise<number> {
  const dir = join(homeDir(), 'peers')
  return existsSync(dir) ? (await namesIn(dir)).length : 0
}

async function namesIn(dir: string): Promise<string[]> {
  return (await readdir(dir)).filter((name) => !SYSTEM_NAMES.includes(name))
}

async function tryClaim(dir: string): Promise<PeerFolder | undefined> {
  const lock = await prepare(dir)
    .then(() => tryLock(dir))
    .catch((error) => {
      if (error instanceof MrpeerError) throw error
      const why = codeOf(error) === 'EEXIST' ? 'it is a file' : codeOf(error)
      throw new MrpeerError('USAGE', `Cannot keep a peer's data in ${dir} (${why}): choose another --dir`)
    })
  if (!lock) return undefined
  let isReleased = false
  const recordLater = async (peer: RunningPeer): Promise<void> => {
    await sleep(ANNOUNCE_RETRY_MS, undefined, { ref: false })
    if (!isReleased) recordPeer(peer, lock.beacon).catch(() => recordLater(peer))
  }
  return {
    dir,
    async announce(address, warn, details) {
      const peer = { address, pid: process.pid, dir, ...details }
      await recordPeer(peer, lock.beacon).catch((error) => {
        if (!isDiskFull(error)) throw error
        warn?.(
          `The disk of ${homeDir()} is full. Until it has room, commands find this peer only by --peer ${address}`,
        )
        void recordLater(peer)
      })
      // Clears the records that killed peers left, which would otherwise pile up and be dialled for ever.
      await runningPeers()
    },
    async release() {
      isReleased = true
      await forgetPeer(lock.beacon)
      await lock.release()
    },
  }
}

/** A peer deletes files in its folder, so it must never be given one that holds anything else. */
async function prepare(dir: string): Promise<void> {
  await mkdir(dir, PRIVATE_FOLDER)
  const names = await namesIn(dir)
  if (names.includes(MARKER)) return makePrivate(dir)
  if (names.some((name) => name.startsWith(MARKER_PREFIX))) {
    throw new MrpeerError('USAGE', `${dir} was made by another version of mrpeer: use that, or another --dir`)
  }
  if (names.length > 0) {
    throw new MrpeerError(
      'USAGE',
      `${dir} is not empty and is not a peer's folder: choose a new or empty --dir`,
    )
  }
  await makePrivate(dir)
  await writeFile(join(dir, MARKER), '', { flush: true })
}

function makePrivate(dir: string): Promise<void> {
  return chmod(dir, PRIVATE_FOLDER.mode).catch((error) => {
    // A volume that is mounted for us but owned by another keeps its owner's mode.
    if (codeOf(error) !== 'EPERM') throw error
  })
}
