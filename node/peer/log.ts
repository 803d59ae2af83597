import { type Logger, pino } from 'pino'

/** On stderr: a line to read on a terminal, and JSON anywhere else. */
export function createLog(): Logger {
  const { stderr } = process
  // A peer outlives whoever was reading its log.
  stderr.on('error', () => {})
  return pino(
    {
      level: process.env.MRPEER_LOG ?? 'info',
      base: { pid: process.pid },
      formatters: { level: (level) => ({ level }) },
    },
    { write: (line) => stderr.write(stderr.isTTY ? readable(line) : line) },
  )
}

function readable(line: string): string {
  const { time, level, msg } = JSON.parse(line)
  return `${new Date(time).toTimeString().slice(0, 8)} ${level.padEnd(5)} ${msg.replace(/\p{Cc}/gu, ' ')}\n`
}
