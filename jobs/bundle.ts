// Makes one script of a job file and all that it imports.

import { statSync } from 'node:fs'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, parse, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { BuildFailure, Message, Plugin } from 'esbuild'
import { BUNDLE_HEADER } from './bundle-format.ts'

const MAX_ERRORS_SHOWN = 5

export async function bundleJob(path: string, { apiPath }: { apiPath: string }): Promise<Uint8Array> {
  const file = resolve(path)
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw usage(`There is no job file at ${path}`)
  // Loaded late, since built-in jobs do without it, and not by `import`, which takes twice as long.
  const { build }: typeof import('esbuild') = createRequire(import.meta.url)('esbuild')
  const { root } = parse(file)
  try {
    const { outputFiles } = await build({
      stdin: {
        contents: `import * as job from ${JSON.stringify(file)}; __deliver(job)`,
        resolveDir: root,
      },
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
      banner: { js: `${BUNDLE_HEADER}(async (require, __deliver) => {` },
      footer: { js: '})' },
      define: locationOf(file),
      plugins: [imports(apiPath)],
      // With the output at the root, the source map names each file by its whole path.
      absWorkingDir: root,
      outfile: 'job.js',
      sourceRoot: pathToFileURL(root).href,
      sourcemap: 'inline',
      write: false,
      logLevel: 'silent',
    })
    return outputFiles[0].contents
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>
    if (!errors) throw error
    const lines = errors.slice(0, MAX_ERRORS_SHOWN).map((message) => explain(message, root))
    throw usage(lines.join('\n'))
  }
}

/** A bundle is one file, so all of its modules are told that they are where the job file was. */
function locationOf(file: string): Record<string, string> {
  const meta = { url: pathToFileURL(file).href, filename: file, dirname: dirname(file) }
  return {
    'import.meta': JSON.stringify(meta),
    __filename: JSON.stringify(meta.filename),
    __dirname: JSON.stringify(meta.dirname),
  }
}

/** Resolves 'mrpeer', and turns imports of Node's modules into `require`, which a function may hold. */
function imports(apiPath: string): Plugin {
  return {
    name: 'mrpeer',
    setup(build) {
      build.onResolve({ filter: /^mrpeer$/ }, () => ({ path: resolve(apiPath) }))
      build.onResolve({ filter: /^[a-z]/ }, ({ path, kind }) => {
        if (!isBuiltin(path)) return undefined
        return kind === 'require-call' ? { path, external: true } : { path, namespace: 'builtin' }
      })
      build.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
        contents: `module.exports = require(${JSON.stringify(path)})`,
      }))
    },
  }
}

function explain({ text, location }: Message, root: string): string {
  if (!location || location.file === '<stdin>') return text
  return `${resolve(root, location.file)}:${location.line}:${location.column + 1}: ${text}`
}

function usage(message: string): Error {
  return Object.assign(new Error(message), { code: 'USAGE' })
}
