// The logs of the peers that `mrpeer up` starts: a file for each run of a peer, named for the time of its start.

import { statSync } from 'node:fs'
import { mkdir, readdir, rm } from 'node:fs/promises'
import { basename, join } from 'node:path'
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
  const ended = (await readdir(logsDir()))
    .filter((name) => /^\d.*Z-\d+\.log$/.test(name) && !inUse.has(name))
    .map((name) => join(logsDir(), name))
    .map((path) => ({ path, modifiedMs: statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0 }))
    .sort((a, b) => b.modifiedMs - a.modifiedMs)
  for (const { path } of ended.slice(ENDED_LOGS_KEPT)) {
    await rm(`${path}${ROTATED_SUFFIX}`, { force: true })
    await rm(path, { force: true })
  }
}
