// Checks a script's #! line, since the system's own errors for a bad one name the wrong cause.

import { closeSync, openSync, readSync } from 'node:fs'
import { show } from '../../codec/index.ts'
import { Refusal } from '../../engine/faults.ts'

const MAX_LINE_BYTES = 256
/** A file with no #! line is run by the shell, which is a mistake for a file with one of these endings. */
const NOT_SHELL = /\.(py|pl|rb|r|php|awk|[cm]?js)$/i

function firstLineOf(path: string): string {
  const top = Buffer.alloc(MAX_LINE_BYTES)
  const fd = openSync(path, 'r')
  try {
    return top.toString('utf8', 0, readSync(fd, top)).split('\n', 1)[0]
  } finally {
    closeSync(fd)
  }
}

/** The words that run the file. A script with no #! line is given to the shell here, since only some systems would do that. */
export function commandFor(program: string, file: string): string[] {
  const line = firstLineOf(file)
  if (line.startsWith('\ufeff'))
    throw new Refusal(`${program} starts with a byte order mark; save it without one`)
  if (line.startsWith('#!') && line.endsWith('\r'))
    throw new Refusal(`${program} has Windows line ends; save it with LF`)
  if (!line.startsWith('#!') && NOT_SHELL.test(program))
    throw new Refusal(
      `${program} does not start with #!; add that line, or name its interpreter in the command`,
    )
  const isBinary = line.includes('\0')
  return line.startsWith('#!') || isBinary ? [file] : ['/bin/sh', file]
}

/** The system gives ENOENT both for a missing program and for a missing interpreter. */
export function whyMissing(program: string, file: string | undefined): string {
  if (!file) return `${program} is neither on the PATH nor among the job's files; ship it with -files`
  const line = firstLineOf(file)
  const interpreter = line.startsWith('#!') ? `: ${show(line)}` : ''
  return `the interpreter that ${program} asks for is not on this machine${interpreter}`
}
