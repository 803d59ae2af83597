// Builds dist/: the command, the package's entries, the task process, and the built-in jobs.

import { mkdir, readdir, rm, writeFile } from 'node:fs/promises'
import { basename, resolve } from 'node:path'
import { type BuildOptions, build } from 'esbuild'
import { bundleJob } from './jobs/bundle.ts'

const common: BuildOptions = { bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' }

await rm('dist', { recursive: true, force: true })
await Promise.all([
  // Split, so that each command loads only what it uses: `mrpeer run` never loads libp2p.
  build({
    ...common,
    entryPoints: { mrpeer: 'node/cli/main.ts', index: 'node/index.ts', testing: 'jobs/testing.ts' },
    outdir: 'dist',
    format: 'esm',
    splitting: true,
    external: ['esbuild'],
    // For the CommonJS packages inside, which require Node's own modules.
    banner: {
      js: "import { createRequire as $require } from 'node:module'; const require = $require(import.meta.url);",
    },
  }),
  build({ ...common, entryPoints: ['jobs/process/main.ts'], outfile: 'dist/task.cjs', format: 'cjs' }),
  build({ ...common, entryPoints: ['jobs/api/index.ts'], outfile: 'dist/api.js', format: 'esm' }),
])

await mkdir('dist/builtin')
for (const file of await readdir('jobs/builtin')) {
  const bundle = await bundleJob(resolve('jobs/builtin', file), { apiPath: resolve('dist/api.js') })
  await writeFile(`dist/builtin/${basename(file, '.ts')}.js`, bundle)
}
