// The logs of the peers that `mrpeer up` starts: a file for each run of a peer, named for the time of its start.

import { mkdir, rm } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { newestFirst } from '../../storage/external/stamps.ts'
import { homeDir, PRIVATE_FOLDER } from './home.ts'
import { runningPeers } from './running.ts'

/** Added to a log's name for its older lines. */
export const ROTATED_SUFFIX = '.1'
const ENDED_LOGS_KEPT = 20

export function logsDir(): string {
  return join(homeDir(), 'logs')
}

export function newLogPath(number: number): string {
  return join(logsDir(), `${new Date().toISOString().replaceAll(':', '')}-${number}.log`)
}

/** Makes the folder. Of the logs of peers that have ended, only those that were written to last stay. */
export async function prepareLogs(): Promise<void> {
  await mkdir(logsDir(), PRIVATE_FOLDER)
  const inUse = new Set((await runningPeers()).map(({ logFile = '' }) => basename(logFile)))
  const ended = newestFirst(logsDir())
    .filter((name) => /^\d.*Z-\d+\.log$/.test(name) && !inUse.has(name))
    .map((name) => join(logsDir(), name))
  for (const path of ended.slice(ENDED_LOGS_KEPT)) {
    await rm(`${path}${ROTATED_SUFFIX}`, { force: true })
    await rm(path, { force: true })
  }
}
