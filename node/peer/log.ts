import { styleText } from 'node:util'
import { type Logger, pino } from 'pino'
import { MrpeerError } from '../errors.ts'
import { LogFile } from './log-file.ts'

const COLOURS = { debug: 'gray', info: 'cyan', warn: 'yellow', error: 'red' } as const

/** On stderr, unless a file is named: a line to read on a terminal, and JSON anywhere else. */
export function createLog(file?: string): Logger {
  const { stderr } = process
  const level = process.env.MRPEER_LOG || 'info'
  if (!Object.hasOwn(COLOURS, level)) {
    throw new MrpeerError('USAGE', `MRPEER_LOG must be debug, info, warn or error, not ${level}`)
  }
  // A peer outlives whoever was reading its log.
  stderr.on('error', () => {})
  return pino(
    {
      level,
      base: { pid: process.pid },
      formatters: { level: (level) => ({ level }) },
    },
    file ? new LogFile(file) : { write: (line) => stderr.write(stderr.isTTY ? readable(line) : line) },
  )
}

function readable(line: string): string {
  const { time, level, msg } = JSON.parse(line)
  const label = level.padEnd(5)
  const shown = process.stderr.hasColors() ? styleText(COLOURS[level as keyof typeof COLOURS], label) : label
  return `${new Date(time).toTimeString().slice(0, 8)} ${shown} ${msg.replace(/\p{Cc}/gu, ' ')}\n`
}
