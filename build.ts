// Builds dist/: the command, the package's entries and their types, the task process, the built-in jobs, and the notices.

import { execFile } from 'node:child_process'
import { hash } from 'node:crypto'
import { statSync } from 'node:fs'
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { basename, dirname, resolve } from 'node:path'
import { promisify } from 'node:util'
import { type BuildOptions, type BuildResult, build as esbuild, type Plugin, transform } from 'esbuild'
import { bundleJob } from './jobs/bundle.ts'
import { sourceFilesOf } from './jobs/bundle-format.ts'
import { writeCodeCache } from './jobs/process/code-cache.ts'
import { bundlePage } from './node/ui/bundle-page.ts'
import { bundledFilesOf, noticesFor } from './notices.ts'

/** The packages that carry a binary, and so are installed and not bundled. */
const NATIVE = ['esbuild', '@duckdb/node-api']

const common: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
  external: NATIVE,
}

// Beside the module that loads it, so that the engine runs from its source too, as it does in tests.
const KERNELS = 'jobs/engine/shuffle/kernels.wasm'
// --debug only keeps the functions' names, for profiles.
const KERNEL_FLAGS = '-O3 --debug --enable simd --runtime stub --importMemory --noAssert'.split(' ')

/** Modules with large libraries that few jobs need. Inside engine.cjs, they would slow every task process's start. */
const APART = {
  parquet: 'jobs/formats/parquet/read.ts',
  'parquet-write': 'jobs/formats/parquet/write.ts',
  decoders: 'jobs/formats/compression/decoders.ts',
  archive: 'jobs/streaming/archive/members.ts',
}

const keepApart: Plugin = {
  name: 'keep-apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /\.ts$/ }, ({ path, resolveDir }) => {
      const found = Object.entries(APART).find(([, source]) => resolve(source) === resolve(resolveDir, path))
      return found && { path: `./${found[0]}.cjs`, external: true }
    }),
}

/** The decoding library requires these only for Chinese, Japanese and Korean, so they too stay out of engine.cjs. */
const ENCODING_TABLES = 'node_modules/@exodus/bytes/fallback/multi-byte.encodings.json'

/** CommonJS, which Node starts sooner, and which V8's code cache can hold. */
const COMMON_JS = {
  format: 'cjs',
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': '$url' },
} as const
const COMMON_JS_BANNER = "'use strict'; const $url = require('node:url').pathToFileURL(__filename);"
const CJS_FILES: BuildOptions = { outdir: 'dist', outExtension: { '.js': '.cjs' } }

const forTaskProcess: BuildOptions = {
  ...common,
  ...COMMON_JS,
  ...CJS_FILES,
  banner: { js: COMMON_JS_BANNER },
}

/** Split, so that each entry or command loads only what it uses: `mrpeer run` never loads libp2p. */
const split: BuildOptions = { ...common, format: 'esm', splitting: true }

/** Every file that has code in dist/. esbuild sees neither the tables, which are copied, nor the kernels' runtime. */
const bundledFiles = [ENCODING_TABLES, 'node_modules/assemblyscript/std/assembly/rt/stub.ts']

async function build(options: BuildOptions): Promise<BuildResult> {
  const result = await esbuild({ ...options, metafile: true })
  bundledFiles.push(...bundledFilesOf(result.metafile))
  return result
}

/** esbuild splits only ES modules, so each chunk is made CommonJS afterwards. */
async function buildCommand(): Promise<void> {
  const { outputFiles = [] } = await build({
    ...split,
    ...CJS_FILES,
    entryPoints: { command: 'node/cli/main.ts' },
    write: false,
  })
  await mkdir('dist', { recursive: true })
  for (const { path, text } of outputFiles) {
    const { code } = await transform(text, { ...COMMON_JS, target: common.target, banner: COMMON_JS_BANNER })
    await writeFile(path, code)
  }
}

function runTool(name: string, args: string[]): Promise<unknown> {
  return promisify(execFile)(`node_modules/.bin/${name}`, args)
}

/** The compiler takes seconds, so it runs only when its input has changed. Imported under tsx, it would take three times as long. */
async function compileKernels(): Promise<void> {
  const modifiedMs = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
  const sources = ['build.ts', ...(await readdir('jobs/kernels')).map((name) => `jobs/kernels/${name}`)]
  if (sources.every((source) => modifiedMs(source) < modifiedMs(KERNELS))) return
  await runTool('asc', ['jobs/kernels/index.ts', '-o', KERNELS, ...KERNEL_FLAGS])
}

/** Keeps only the declarations that the entries lead to. The others name packages that users do not have. */
async function declareTypes(): Promise<void> {
  await runTool('tsc', ['-p', 'tsconfig.types.json'])
  const reached = new Set(['node/index', 'jobs/testing'].map((entry) => resolve(`dist/types/${entry}.d.ts`)))
  for (const file of reached) {
    const imports = (await readFile(file, 'utf8')).matchAll(/['"](\.[^'"]+)\.ts['"]/g)
    for (const [, path] of imports) reached.add(resolve(dirname(file), `${path}.d.ts`))
  }
  for (const name of await readdir('dist/types', { recursive: true })) {
    if (name.endsWith('.d.ts') && !reached.has(resolve('dist/types', name))) await rm(`dist/types/${name}`)
  }
}

await rm('dist', { recursive: true, force: true })
await Promise.all([
  compileKernels(),
  declareTypes(),
  buildCommand(),
  build({ ...common, entryPoints: ['node/cli/start.ts'], outfile: 'dist/mrpeer.js', format: 'esm' }),
  build({
    ...split,
    entryPoints: { index: 'node/index.ts', testing: 'jobs/testing.ts' },
    outdir: 'dist',
    // For the CommonJS packages inside, which require Node's own modules.
    banner: {
      js: "import { createRequire as $require } from 'node:module'; const require = $require(import.meta.url);",
    },
  }),
  build({ ...forTaskProcess, entryPoints: { task: 'jobs/process/start.ts', ...APART } }),
  build({
    ...forTaskProcess,
    entryPoints: { engine: 'jobs/process/main.ts' },
    plugins: [keepApart],
    external: [...NATIVE, `*/${basename(ENCODING_TABLES)}`],
  }),
  build({
    ...common,
    entryPoints: { api: 'jobs/api/index.ts', require: 'jobs/packages/require.ts' },
    outdir: 'dist',
    format: 'esm',
  }),
])

for (const name of await readdir('dist')) {
  if (name.endsWith('.cjs') && name !== 'task.cjs') writeCodeCache(resolve('dist', name))
}
await copyFile(KERNELS, 'dist/kernels.wasm')
await copyFile(ENCODING_TABLES, `dist/${basename(ENCODING_TABLES)}`)
const engineFiles = ['engine', ...Object.keys(APART)].map((name) => `dist/${name}.cjs`)
const engine = await Promise.all(
  ['package.json', 'dist/api.js', KERNELS, ...engineFiles].map((path) => readFile(path)),
)
await writeFile('dist/engine-hash', hash('sha256', Buffer.concat(engine)))
await writeFile('dist/status.html', await bundlePage(build))
await mkdir('dist/builtin')
for (const file of (await readdir('jobs/builtin')).filter((name) => name.endsWith('.ts'))) {
  const bundlePath = `dist/builtin/${basename(file, '.ts')}.js`
  await bundleJob(resolve('jobs/builtin', file), {
    apiPath: resolve('dist/api.js'),
    requirePath: resolve('dist/require.js'),
    bundlePath,
  })
  bundledFiles.push(...sourceFilesOf(await readFile(bundlePath, 'utf8')))
}
await writeFile('dist/THIRD-PARTY-NOTICES.txt', noticesFor(bundledFiles))
