// Hidden folders for work under way. Each is named for its host and process, so that one left by a killed
// process can be recognised and removed.

import { mkdir, mkdtemp, readdir } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { codeOf } from '../errors.ts'
import { Replacement } from './replacement.ts'

const OWN_NAME = /^\.mrpeer-(.*)-(\d+)-\w+$/

export function ownName(suffix: string): string {
  return `.mrpeer-${hostname()}-${process.pid}-${suffix}`
}

export async function makeOwnFolder(parent: string): Promise<string> {
  await mkdir(parent, { recursive: true })
  await removeOrphans(parent)
  return mkdtemp(join(parent, ownName('')))
}

/** It never fails: a folder may be another user's, which is no reason to stop the work at hand. */
export async function removeOrphans(parent: string): Promise<void> {
  for (const name of await readdir(parent).catch(() => [])) {
    if (isOrphan(name)) await new Replacement(join(parent, name)).discard().catch(() => {})
  }
}

/** Whether `ownName` gave this name to a process on this machine that has since ended. */
export function isOrphan(name: string): boolean {
  const [, host, pid] = OWN_NAME.exec(name) ?? []
  return host === hostname() && !isRunning(Number(pid))
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return codeOf(error) !== 'ESRCH'
  }
}
