import { randomBytes } from 'node:crypto'
import { mkdir, readdir, rename, rm } from 'node:fs/promises'
import { join } from 'node:path'
import { codeOf } from '../errors.ts'
import { isBeaconLit, lightBeacon } from './beacon.ts'

/** Each round is lost only to a rival that took the lock and then died. */
const MAX_ROUNDS = 16

export interface Lock {
  /** A path that no other holder has had or will have. */
  beacon: string
  release(): Promise<void>
}

/**
 * Takes `dir`'s lock, unless a living process has it. The lock is a folder with its holder's beacon in it.
 * A rename onto a folder succeeds only while that is empty, so one claimant wins. And beacons' names never
 * recur, so one who clears a dead holder's beacon late cannot clear a living one's.
 */
export async function tryLock(dir: string): Promise<Lock | undefined> {
  const name = randomBytes(8).toString('hex')
  const lockDir = join(dir, 'lock')
  const claimDir = join(dir, `lock-${name}`)
  await mkdir(claimDir)
  try {
    const server = await lightBeacon(join(claimDir, name))
    const beacon = join(lockDir, name)
    const release = async (): Promise<void> => {
      server.close()
      await rm(beacon, { force: true })
    }
    if (await moveIn(claimDir, lockDir)) return { beacon, release }
    server.close()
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
    for (const holder of await readdir(lockDir)) {
      if (await isBeaconLit(join(lockDir, holder))) return false
      await rm(join(lockDir, holder), { force: true })
    }
  }
  return false
}
