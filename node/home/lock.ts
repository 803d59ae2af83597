import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { mkdir, readdir, rename, rm } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { isDiskFull } from '../../jobs/index.ts'
import { codeOf } from '../errors.ts'
import { isBeaconOpen, openBeacon } from './beacon.ts'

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
    const closeBeacon = await openBeacon(hasRoom ? join(claimDir, name) : claimDir)
    const beacon = join(lockDir, name)
    const release = async (): Promise<void> => {
      closeBeacon()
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
 * A full disk has no block for a new folder, but a beacon needs none. So it alone moves in, and stays if it
 * finds no living one there. Two who do this at once may both give up, but cannot both stay.
 */
async function squeezeIn(claim: string, beacon: string): Promise<boolean> {
  await rename(claim, beacon)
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
