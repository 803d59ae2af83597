import { join } from 'node:path'
import { AttemptLogs } from '../../scheduler/index.ts'
import { homeDir } from '../home/home.ts'

/** What the tasks of `mrpeer run` have printed. */
export function localLogs(): AttemptLogs {
  return new AttemptLogs(join(homeDir(), 'run-logs'))
}
