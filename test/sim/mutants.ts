// Takes out one safety rule at a time, in a copy of the source, to show that the simulator notices.
// npm run sim:mutants -- [WORD...] runs those whose rule or file has one of the words.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build, type Plugin } from 'esbuild'
import {
  DISCOVERY_MUTANTS,
  GUEST_MUTANTS,
  HOLDER_MUTANTS,
  MUTANTS,
  type Mutant,
  SHARING,
  SPREADING_MUTANTS,
} from './mutant-list.ts'

const SEEDS = process.env.SEEDS ?? '3000'
const root = fileURLToPath(new URL('../..', import.meta.url))

function mutate([rule, file, original, replacement]: Mutant): Plugin {
  const path = join(root, file)
  const source = readFileSync(path, 'utf8')
  if (!source.includes(original)) throw new Error(`${file} no longer has the code for "${rule}"`)
  const mutated = { contents: source.replace(original, replacement), loader: 'ts' as const }
  return {
    name: 'mutate',
    setup: (bundler) =>
      bundler.onLoad({ filter: /\.ts$/ }, (file) => (file.path === path ? mutated : undefined)),
  }
}

function layerOf(mutant: Mutant): string[] {
  const [, file] = mutant
  if (GUEST_MUTANTS.includes(mutant)) return ['--guests']
  if (HOLDER_MUTANTS.includes(mutant)) return ['--holders']
  if (SPREADING_MUTANTS.includes(mutant)) return ['--spreading']
  if (DISCOVERY_MUTANTS.includes(mutant)) return ['--discovery']
  if (file.startsWith('election/')) return ['--election-only']
  return file === SHARING ? ['--sharing'] : []
}

const words = process.argv.slice(2)
const dir = mkdtempSync(join(tmpdir(), 'mrpeer-mutants-'))
const outfile = join(dir, 'run.cjs')
try {
  for (const mutant of MUTANTS) {
    const [rule, file] = mutant
    if (words.length > 0 && !words.some((word) => `${rule} ${file}`.includes(word))) continue
    const entryPoints = [join(root, 'test/sim/run.ts')]
    await build({
      entryPoints,
      outfile,
      bundle: true,
      platform: 'node',
      external: ['esbuild'],
      logLevel: 'error',
      plugins: [mutate(mutant)],
    })
    const layer = layerOf(mutant)
    const { stderr } = spawnSync(process.execPath, [outfile, '--bail', '--seeds', SEEDS, ...layer], {
      encoding: 'utf8',
    })
    const [failure] = stderr.match(/^Seed .*/m) ?? []
    console.log(failure ? `caught  ${rule}: ${failure}` : `MISSED  ${rule} ${stderr}`)
    if (!failure) process.exitCode = 1
  }
} finally {
  rmSync(dir, { recursive: true })
}
