import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { BYTES_PER_ORDER } from '../../node/cli/gen/shop-tables.ts'
import { ROOT, Sandbox } from '../support/sandbox.ts'

export const RIVAL = join(ROOT, 'test/bench/rivals/rival')
export const INPUT_KINDS = { wordcount: 'text', sort: 'records', grep: 'records', aggregate: 'visits' }

const DATA_DIR = process.env.BENCH_DATA ?? join(tmpdir(), 'mrpeer-bench-data')

export function jobFile(name) {
  return join(ROOT, 'test/bench/jobs', `${name}.ts`)
}

export async function inSandbox(work) {
  const box = new Sandbox()
  const interrupt = () => box.close().then(() => process.exit(130))
  process.once('SIGINT', interrupt)
  try {
    return await work(box)
  } finally {
    process.off('SIGINT', interrupt)
    await box.close()
  }
}

export function inputFor(job, mib) {
  return generated(`${INPUT_KINDS[job]}-${mib}`, INPUT_KINDS[job], Math.round(mib * 2 ** 20))
}

/** Each table's folder, by its name. */
export async function shopWith(orders) {
  const dir = await generated(`shop-${orders}`, 'shop', orders * BYTES_PER_ORDER)
  return Object.fromEntries(readdirSync(dir).map((name) => [name, join(dir, name)]))
}

/** Generated once and kept, then read through so that every engine finds it in the page cache. */
async function generated(name, kind, bytes) {
  const dir = join(DATA_DIR, name)
  if (!existsSync(dir)) {
    mkdirSync(DATA_DIR, { recursive: true })
    await inSandbox((box) => box.ok(['gen', kind, bytes, '-o', dir]))
    // Not every rival passes over it.
    rmSync(join(dir, '_SUCCESS'), { force: true })
  }
  execFileSync('sh', ['-c', 'find "$0" -type f -exec cat {} + >/dev/null; sync', dir])
  return dir
}

/** Gives the output's checksum and removes it. A sort's covers its order too. */
export function consume(job, dir) {
  const checksum = execFileSync('bash', [RIVAL, 'checksum', job, dir], { encoding: 'utf8' }).trim()
  rmSync(dir, { recursive: true })
  return checksum
}

export function runRival(engine, job, input, output) {
  // Counting in the mapper makes Hadoop's word count about three times faster, and PySpark's and Dask's do so.
  const env = { ...process.env, RIVALS_IN_MAPPER: '1' }
  const figures = JSON.parse(
    execFileSync('bash', [RIVAL, engine, job, input, output], { env, encoding: 'utf8' }),
  )
  return { seconds: figures.wall_s, warmSeconds: figures.warm_s, totalMb: figures.peak_rss_mb * 1.048576 }
}
