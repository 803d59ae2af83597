// Makes one script of a job file and all that it imports.

import { realpathSync, statSync } from 'node:fs'
import { createRequire, isBuiltin } from 'node:module'
import { dirname, parse, relative, resolve, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import type { BuildFailure, BuildOptions, BuildResult, Message, Plugin } from 'esbuild'
import { BUNDLE_HEADER, fileOfSource, OUTLINE_MARK, PIPELINE_HEADER, sourceMapOf } from './bundle-format.ts'
import { type Author, HOOKS } from './closures/outline.ts'
import { asBuffer } from './codec/byte-reader.ts'

const MAX_ERRORS_SHOWN = 5
const PIPELINE_MAKER = 'definePipeline'

/** Nothing can read or set a private member from outside its class, so esbuild keeps them in WeakMaps instead. */
const WITHOUT_PRIVATE_MEMBERS = Object.fromEntries(
  ['field', 'method', 'accessor', 'static-field', 'static-method', 'static-accessor', 'brand-check'].map(
    (feature) => [`class-private-${feature}`, false],
  ),
)

export async function bundleJob(path: string, { apiPath }: { apiPath: string }): Promise<Uint8Array> {
  const file = resolve(path)
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw usage(`There is no job file at ${path}`)
  const { outputFiles } = await build(file, apiPath, {
    banner: { js: `${BUNDLE_HEADER}(async (require, __deliver) => {` },
  })
  const [{ contents }] = outputFiles
  return mayBePipeline(asBuffer(contents), apiPath) ? bundlePipeline(file, apiPath) : contents
}

/**
 * Tree shaking drops `definePipeline` unless the job uses it or takes the API whole, as `require` does. To tell
 * those apart, some file other than the API must name it. A plain job that is taken for a pipeline still runs
 * as one, and a pipeline that is taken for a plain job is refused when it starts.
 */
function mayBePipeline(bundle: Buffer, apiPath: string): boolean {
  if (!bundle.includes(PIPELINE_MAKER)) return false
  const { sources, sourcesContent } = sourceMapOf(bundle.toString())
  const apiFolder = dirname(resolve(apiPath))
  return sources.some(
    (source, at) =>
      sourcesContent[at]?.includes(PIPELINE_MAKER) && dirname(fileOfSource(source)) !== apiFolder,
  )
}

async function bundlePipeline(file: string, apiPath: string): Promise<Uint8Array> {
  const [{ outputFiles, metafile }, { analyse }] = await Promise.all([
    build(file, apiPath, {
      banner: { js: `${PIPELINE_HEADER}(async (require, __deliver, ${HOOKS}) => {` },
      supported: WITHOUT_PRIVATE_MEMBERS,
      metafile: true,
    }),
    import('./closures/analysis/analyse.ts'),
  ])
  const [{ text }] = outputFiles
  const authorOf = authorsFor(file, apiPath)
  const authors = new Map(Object.keys(metafile?.inputs ?? {}).map((name) => [name, authorOf(name)]))
  const { script, outline } = analyse(text, authors, relative(parse(file).root, resolve(apiPath)))
  return Buffer.from(`${script}${OUTLINE_MARK}${JSON.stringify(outline)}\n`)
}

/** Tells whose a module is, given esbuild's name for it. The package that the job file lies in is the job's own. */
function authorsFor(file: string, apiPath: string): (name: string) => Author {
  const { root } = parse(file)
  const ownPackage = packageOf(realpathSync(file))
  const api = realpathSync(apiPath)
  return (name) => {
    if (name === '<stdin>' || name.startsWith('builtin:')) return 'bundler'
    const path = resolve(root, name)
    const inPackage = packageOf(path)
    return path === api || path === resolve(apiPath) || (inPackage && inPackage !== ownPackage)
      ? 'package'
      : 'job'
  }
}

/** The folder of the installed package that a file is part of, or '' if it is in none. */
function packageOf(path: string): string {
  const folders = dirname(path).split(sep)
  const at = folders.lastIndexOf('node_modules')
  return at < 0 ? '' : folders.slice(0, at + (folders[at + 1]?.startsWith('@') ? 3 : 2)).join(sep)
}

async function build(
  file: string,
  apiPath: string,
  options: BuildOptions,
): Promise<BuildResult<{ write: false }>> {
  // Loaded late, since built-in jobs do without it, and not by `import`, which takes twice as long.
  const esbuild: typeof import('esbuild') = createRequire(import.meta.url)('esbuild')
  const { root } = parse(file)
  try {
    return await esbuild.build({
      ...options,
      stdin: {
        contents: `import * as job from ${JSON.stringify(file)}; __deliver(job)`,
        resolveDir: root,
      },
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: 'node20',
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
