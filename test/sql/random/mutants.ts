// Breaks one of the planner's rules at a time, in a copy of the source, to show that the random queries notice.
// npm run sql:mutants -- [WORD...] runs those whose rule or file has one of the words.

import { execFileSync, spawnSync } from 'node:child_process'
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ROOT } from '../../support/sandbox.ts'

const SEEDS = process.env.SEEDS ?? '2000'
/** The build needs none of these, or is given a link to it. */
const NOT_COPIED = ['.git', 'dist', 'docs', 'node_modules', 'test']

/** A mutant that few queries notice has the seed at which to start looking. */
const MUTANTS: [rule: string, file: string, original: string, replacement: string, seed?: number][] = [
  [
    'rows are in place only if all their keys are among those asked for',
    'cut/flow.ts',
    'flow.partitioning?.every(',
    'flow.partitioning?.some(',
  ],
  [
    'a kept flow that is repacked loses its partitioning',
    'cut/exchange.ts',
    'const shares = partitioning',
    'const shares = false',
    145,
  ],
  [
    'partial groups are exchanged',
    'cut/rules/aggregate.ts',
    'await exchange.partition(partial, groups)',
    'partial',
  ],
  [
    'distinct rows are exchanged',
    'cut/rules/aggregate.ts',
    'if (isPartitionedBy(flow, keys))',
    'if (true)',
    73,
  ],
  [
    'the kept side of an outer join is not copied',
    'plan/join.ts',
    "'LEFT JOIN', lookups: [1]",
    "'LEFT JOIN', lookups: [0, 1]",
    171,
  ],
  ['a full join is not broadcast', 'plan/join.ts', "'FULL JOIN', lookups: []", "'FULL JOIN', lookups: [1]"],
  [
    'a full join keeps no partitioning',
    'plan/join.ts',
    'lookups: [], intact: [] }\nconst',
    'lookups: [], intact: [0, 1] }\nconst',
    172,
  ],
  ['the right of an ASOF join is whole', 'plan/join.ts', 'side === 1)', 'side >= 0)', 2567],
  [
    'sides are joined in place only by the same keys',
    'cut/rules/join.ts',
    'theirs[at].includes(other)',
    'true',
    776,
  ],
  [
    'a mark join is told of nulls',
    'cut/rules/join-partitions.ts',
    'keys.needsNulls && side === 1',
    'false',
    159,
  ],
  [
    'the other side of a hot key is copied',
    'cut/rules/join-partitions.ts',
    'isAmong(hashes[side], hot[1 - side])',
    'isAmong(hashes[side], [])',
  ],
  [
    'a row group that ends at a key meets it',
    'cut/rules/join-zones.ts',
    'zone.most >= least',
    'zone.most > least',
    432,
  ],
  [
    'a row group that starts at a key meets it',
    'cut/rules/join-zones.ts',
    'zone.least <= most',
    'zone.least < most',
    660,
  ],
  ['nulls that match lie in any row group', 'cut/rules/join-zones.ts', 'matchesNull || ', '', 804],
  ['a mark join reads all row groups', 'cut/rules/join-zones.ts', 'join.marker || ', '', 159],
  [
    'a side is met only by all keys of its partitioning',
    'cut/rules/join-partitions.ts',
    'theirs.length === partitioning.length',
    'theirs.length > 0',
  ],
  ["a window's rows meet", 'cut/rules/window.ts', 'isPartitionedBy(flow, steadyKeysOf(call))', 'true'],
  [
    'ranges follow the direction of the sort',
    'cut/rules/sort.ts',
    'literal(direction)',
    "literal('ASC NULLS LAST')",
  ],
  ["a task's limit includes the offset", 'cut/rules/limit.ts', 'count + offset', 'count'],
  [
    'waves go on until there are enough rows',
    'cut/rules/limit.ts',
    'concat(waves).rows >= enough',
    'true',
    151,
  ],
  ['only UNION ALL needs no exchange', 'cut/rules/set-operation.ts', 'if (isUnionAll) return', 'return'],
  [
    'a collated column is no key of a set operation',
    'cut/rules/set-operation.ts',
    '!own[at].isCollated && ',
    '',
    3165,
  ],
  ['keys are compared byte by byte', 'cut/collations.ts', '!cutter.hasCollations', 'true', 3514],
  ['an operand of recursion is gathered', 'cut/rules/opaque.ts', 'await exchange.gather(', 'await (', 274],
  ['an interval is exchanged as text', 'types.ts', '  Id.UUID,\n', '  Id.UUID,\n  Id.INTERVAL,\n'],
  ['a row group at the bound is read', 'tables/parquet.ts', "'>=' : '<='", "'>' : '<'", 597],
]

const words = process.argv.slice(2)
const dir = mkdtempSync(join(tmpdir(), 'mrpeer-sql-mutants-'))
try {
  for (const source of readdirSync(ROOT).filter((name) => !NOT_COPIED.includes(name)))
    cpSync(join(ROOT, source), join(dir, source), { recursive: true, preserveTimestamps: true })
  symlinkSync(join(ROOT, 'node_modules'), join(dir, 'node_modules'))
  for (const [rule, file, original, replacement, seed = 0] of MUTANTS) {
    if (words.length > 0 && !words.some((word) => `${rule} ${file}`.includes(word))) continue
    const path = join(dir, 'jobs/sql', file)
    const source = readFileSync(path, 'utf8')
    if (!source.includes(original)) throw new Error(`${file} no longer has the code for "${rule}"`)
    writeFileSync(path, `// @ts-nocheck\n${source.replace(original, replacement)}`)
    execFileSync(process.execPath, ['--import', 'tsx', 'build.ts'], { cwd: dir })
    writeFileSync(path, source)
    const { stderr } = spawnSync(
      process.execPath,
      ['--import', 'tsx', 'test/sql/random/run.ts', '--bail', '--from', `${seed}`, '--seeds', SEEDS],
      {
        cwd: ROOT,
        env: { ...process.env, MRPEER_DIST: join(dir, 'dist') },
        encoding: 'utf8',
      },
    )
    const [failure] = stderr.match(/^Seed \d+/m) ?? []
    console.log(failure ? `caught  ${rule}: ${failure}` : `MISSED  ${rule} ${stderr}`)
    if (!failure) process.exitCode = 1
  }
} finally {
  rmSync(dir, { recursive: true })
}
