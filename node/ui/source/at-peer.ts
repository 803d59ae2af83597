// What each peer tells of itself.

import { statfs } from 'node:fs/promises'
import { type AttemptLog, type AttemptLogs, taskFilter } from '../../../scheduler/index.ts'
import type { Excerpt, LogsRequest, Vitals } from '../views.ts'
import { firstLogs } from './logs.ts'
import { throttled } from './throttle.ts'

const LOG_TAIL_LENGTH = 32 * 1024

export interface OwnViews {
  vitals(request: object, signal?: AbortSignal): Promise<Vitals>
  logs(request: LogsRequest, signal?: AbortSignal): Promise<Excerpt<AttemptLog>>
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

    logs: throttled(async ({ id, task, failedAttempt }) => {
      const found = (await logs.attempts(id)).filter(taskFilter(task)).map((attempt) => ({ attempt }))
      const first = firstLogs(found, failedAttempt).map(({ attempt }) => attempt)
      const shown = await logs.read(id, (attempt) => first.includes(attempt))
      const items = shown.map((log) => ({ ...log, stdout: tail(log.stdout), stderr: tail(log.stderr) }))
      return { items, total: found.length }
    }),
  }
}

function tail(text: string): string {
  if (text.length <= LOG_TAIL_LENGTH) return text
  return `[the start is left out; mrpeer logs has it]\n${text.slice(-LOG_TAIL_LENGTH)}`
}
