// What each peer tells of itself.

import { statfs } from 'node:fs/promises'
import { type AttemptLog, type AttemptLogs, taskNameOfAttempt } from '../../../scheduler/index.ts'
import type { Excerpt, Vitals } from '../views.ts'
import { throttled } from './throttle.ts'

export const LOGS_SHOWN = 10
const LOG_TAIL_LENGTH = 32 * 1024

export interface OwnViews {
  vitals(request: object, signal?: AbortSignal): Promise<Vitals>
  logs(request: { id: string; task: string }, signal?: AbortSignal): Promise<Excerpt<AttemptLog>>
}

export async function vitalsOf(dir: string, http: string): Promise<Vitals> {
  const { bavail, blocks, bsize } = await statfs(dir)
  const { user, system } = process.cpuUsage()
  const disk = { freeBytes: bavail * bsize, totalBytes: blocks * bsize }
  return { http, disk, memoryBytes: process.memoryUsage.rss(), cpuSeconds: (user + system) / 1e6 }
}

export function ownViews({ dir, http, logs }: { dir: string; http: string; logs: AttemptLogs }): OwnViews {
  return {
    vitals: () => vitalsOf(dir, http),

    logs: throttled(async ({ id, task }) => {
      const found = new Set<string>()
      const shown = await logs.read(id, (attempt) => {
        if (task !== '' && taskNameOfAttempt(attempt) !== task) return false
        return found.add(attempt).size <= LOGS_SHOWN
      })
      const items = shown.map((log) => ({ ...log, stdout: tail(log.stdout), stderr: tail(log.stderr) }))
      return { items, total: found.size }
    }),
  }
}

function tail(text: string): string {
  if (text.length <= LOG_TAIL_LENGTH) return text
  return `[the start is left out; mrpeer logs has it]\n${text.slice(-LOG_TAIL_LENGTH)}`
}
