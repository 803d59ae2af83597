// What is said of a job that cannot be bundled.

import { resolve } from 'node:path'
import type { Message } from 'esbuild'

const MAX_ERRORS_SHOWN = 5

export function usage(message: string): Error {
  return Object.assign(new Error(message), { code: 'USAGE' })
}

/** esbuild's paths are relative to `root`. */
export function refusalOf(errors: Message[], root: string): Error {
  const explain = ({ text, location }: Message): string =>
    !location || location.file === '<stdin>'
      ? text
      : `${resolve(root, location.file)}:${location.line}:${location.column + 1}: ${text}`
  return usage(errors.slice(0, MAX_ERRORS_SHOWN).map(explain).join('\n'))
}
