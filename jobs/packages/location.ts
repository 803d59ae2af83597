// A bundled module has no file of its own, so the bundler writes in what it would have been told by Node.

import { dirname } from 'node:path'
import { pathToFileURL } from 'node:url'

/** The values that tell a module that it is `file`, as esbuild's `define` takes them. */
export function locationOf(file: string): Record<string, string> {
  const meta = { url: pathToFileURL(file).href, filename: file, dirname: dirname(file) }
  return {
    'import.meta': JSON.stringify(meta),
    __filename: JSON.stringify(meta.filename),
    __dirname: JSON.stringify(meta.dirname),
  }
}
