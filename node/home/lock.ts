import { randomBytes } from 'node:crypto'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { mkdir, mkdtemp, readdir, rename, rm, symlink } from 'node:fs/promises'
import { connect, createServer, type Server } from 'node:net'
import { basename, dirname, join } from 'node:path'
import { isDiskFull } from '../../jobs/index.ts'
import { codeOf } from '../errors.ts'

// A beacon is a listening Unix socket, which proves that its process is alive. The kernel closes it however
// the process dies, children do not inherit it, and unlike a port or a pid it means the same in every
// namespace.

/** The least of the systems' limits. A longer path would be cut short without an error. */
const MAX_SOCKET_PATH_BYTES = 103

export function openBeacon(path: string): Promise<Server> {
  return withShortPath(path, async (shortPath) => {
    const server = createServer((socket) => socket.destroy()).unref()
    await once(server.listen(shortPath), 'listening')
    return server
  })
}

export function isBeaconOpen(path: string): Promise<boolean> {
  return withShortPath(path, async (shortPath) => {
    const socket = connect(shortPath)
    try {
      await once(socket, 'connect')
      return true
    } catch (error) {
      // Only these prove a death. On Linux a frozen process's full backlog, for one, gives another error.
      return !['ECONNREFUSED', 'ENOENT', 'ENOTDIR', 'ENOTSOCK'].includes(codeOf(error) ?? '')
    } finally {
      socket.destroy()
    }
  })
}

async function withShortPath<T>(path: string, use: (shortPath: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return use(path)
  // Not TMPDIR, which may be just as long.
  const shortcut = await mkdtemp('/tmp/mrpeer-')
  try {
    await symlink(dirname(path), join(shortcut, 'to'))
    return await use(join(shortcut, 'to', basename(path)))
  } finally {
    await rm(shortcut, { recursive: true })
  }
}

/** A round is repeated only if a rival took the lock and then died. */
const MAX_ROUNDS = 16

export interface Lock {
  /** A path that no other holder has had or will have. */
  beacon: string
  release(): Promise<void>
}

/**
 * Takes `dir`'s lock, unless a living process has it. The lock is a folder that holds its holder's beacon. A
 * rename onto a folder succeeds only while that folder is empty, so exactly one claimant wins. Beacons have
 * unique names, so a slow claimant that deletes a dead holder's beacon cannot hit a living holder's.
 */
export async function tryLock(dir: string): Promise<Lock | undefined> {
  const name = randomBytes(8).toString('hex')
  const lockDir = join(dir, 'lock')
  const claimDir = join(dir, `lock-${name}`)
  const hasRoom = await mkdir(claimDir).then(
    () => true,
    (error) => {
      if (isDiskFull(error) && existsSync(lockDir)) return false
      throw error
    },
  )
  try {
    const server = await openBeacon(hasRoom ? join(claimDir, name) : claimDir)
    const beacon = join(lockDir, name)
    const release = async (): Promise<void> => {
      server.close()
      await rm(beacon, { force: true })
    }
    if (await (hasRoom ? moveIn(claimDir, lockDir) : squeezeIn(claimDir, beacon))) return { beacon, release }
    await release()
    return undefined
  } finally {
    await rm(claimDir, { recursive: true, force: true })
  }
}

async function moveIn(claimDir: string, lockDir: string): Promise<boolean> {
  for (let round = 0; round < MAX_ROUNDS; round++) {
    try {
      await rename(claimDir, lockDir)
      return true
    } catch (error) {
      if (codeOf(error) !== 'ENOTEMPTY' && codeOf(error) !== 'EEXIST') throw error
    }
    if (await hasLivingHolder(lockDir)) return false
  }
  return false
}

/**
 * A full disk has no block for a new folder, but a socket needs none. So the beacon alone moves in, and stays if it
 * finds no living one there. Two who do this at once may both give up, but cannot both stay.
 */
async function squeezeIn(socket: string, beacon: string): Promise<boolean> {
  await rename(socket, beacon)
  return !(await hasLivingHolder(dirname(beacon), basename(beacon)))
}

/** Deletes the dead beacons that it meets. */
async function hasLivingHolder(lockDir: string, except?: string): Promise<boolean> {
  for (const holder of await readdir(lockDir)) {
    if (holder === except) continue
    if (await isBeaconOpen(join(lockDir, holder))) return true
    await rm(join(lockDir, holder), { force: true })
  }
  return false
}
