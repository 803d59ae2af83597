import { mkdir, mkdtemp, readdir, rm } from 'node:fs/promises'
import { hostname } from 'node:os'
import { join } from 'node:path'
import { codeOf } from '../errors.ts'

const STAGING_NAME = /^\.mrpeer-(.*)-(\d+)-\w{6}$/

/** A hidden folder in `parent` for a fetch under way. Those that killed fetches left there are removed. */
export async function makeStagingFolder(parent: string): Promise<string> {
  await mkdir(parent, { recursive: true })
  for (const name of await readdir(parent)) {
    const [, host, pid] = STAGING_NAME.exec(name) ?? []
    if (host !== hostname() || isRunning(Number(pid))) continue
    // It may be another user's, which is no reason to fail this fetch.
    await rm(join(parent, name), { recursive: true }).catch(() => {})
  }
  return mkdtemp(join(parent, `.mrpeer-${hostname()}-${process.pid}-`))
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return codeOf(error) !== 'ESRCH'
  }
}
