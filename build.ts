// Builds dist/: the command, the package's entries and their types, the task process, and the built-in jobs.

import { execFile } from 'node:child_process'
import { statSync } from 'node:fs'
import { copyFile, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { basename, dirname, resolve } from 'node:path'
import { promisify } from 'node:util'
import { type BuildOptions, build, type Plugin } from 'esbuild'
import { bundleJob } from './jobs/bundle.ts'
import { writeCodeCache } from './jobs/process/code-cache.ts'
import { bundlePage } from './node/ui/bundle-page.ts'

const common: BuildOptions = { bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' }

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
const forTaskProcess: BuildOptions = {
  ...common,
  outdir: 'dist',
  outExtension: { '.js': '.cjs' },
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': '$url' },
  banner: { js: "'use strict'; const $url = require('node:url').pathToFileURL(__filename);" },
}

/** The compiler takes longer than all the rest, so it runs only when its input has changed. */
async function compileKernels(): Promise<void> {
  const modifiedMs = (path: string): number => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0
  const sources = ['build.ts', ...(await readdir('jobs/kernels')).map((name) => `jobs/kernels/${name}`)]
  if (sources.every((source) => modifiedMs(source) < modifiedMs(KERNELS))) return
  const { main } = await import('assemblyscript/asc')
  const { error } = await main(['jobs/kernels/index.ts', '-o', KERNELS, ...KERNEL_FLAGS], {
    stderr: process.stderr,
  })
  if (error) throw error
}

/** Keeps only the declarations that the entries lead to. The others name packages that users do not have. */
async function declareTypes(): Promise<void> {
  await promisify(execFile)('node_modules/.bin/tsc', ['-p', 'tsconfig.types.json'])
  const reached = new Set(['node/index', 'jobs/testing'].map((entry) => resolve(`dist/types/${entry}.d.ts`)))
  for (const file of reached) {
    const imports = (await readFile(file, 'utf8')).matchAll(/['"](\.[^'"]+)\.ts['"]/g)
    for (const [, path] of imports) reached.add(resolve(dirname(file), `${path}.d.ts`))
  }
  for (const name of await readdir('dist/types', { recursive: true })) {
    if (name.endsWith('.d.ts') && !reached.has(resolve('dist/types', name))) await rm(`dist/types/${name}`)
  }
}

await compileKernels()
await rm('dist', { recursive: true, force: true })
await Promise.all([
  declareTypes(),
  // Split, so that each command loads only what it uses: `mrpeer run` never loads libp2p.
  build({
    ...common,
    entryPoints: {
      mrpeer: 'node/cli/main.ts',
      index: 'node/index.ts',
      testing: 'jobs/testing.ts',
    },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    external: ['esbuild'],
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
    external: [`*/${basename(ENCODING_TABLES)}`],
  }),
  build({ ...common, entryPoints: ['jobs/api/index.ts'], outfile: 'dist/api.js', format: 'esm' }),
])

writeCodeCache(resolve('dist/engine.cjs'))
await copyFile(KERNELS, 'dist/kernels.wasm')
await copyFile(ENCODING_TABLES, `dist/${basename(ENCODING_TABLES)}`)
await writeFile('dist/status.html', await bundlePage())
await mkdir('dist/builtin')
for (const file of await readdir('jobs/builtin')) {
  const bundle = await bundleJob(resolve('jobs/builtin', file), { apiPath: resolve('dist/api.js') })
  await writeFile(`dist/builtin/${basename(file, '.ts')}.js`, bundle)
}
