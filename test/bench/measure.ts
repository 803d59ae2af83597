// Times and weighs process trees, by Linux's /proc.

import { readFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../support/sandbox.ts'

const SAMPLE_MS = 100
const PAGE_BYTES = 4096
const TICKS_A_SECOND = 100
const QUIET_MS = 500

function proc(path) {
  try {
    return readFileSync(`/proc/${path}`, 'latin1')
  } catch {
    // The process has just ended.
    return ''
  }
}

export function tree(pid) {
  const children = proc(`${pid}/task/${pid}/children`).split(' ').filter(Boolean)
  return [pid, ...children.flatMap(tree)]
}

export function residentMb(pid) {
  return (Number(proc(`${pid}/statm`).split(' ')[1] ?? 0) * PAGE_BYTES) / 1e6
}

export function cpuSeconds(pid) {
  const [user, system] = proc(`${pid}/stat`).split(') ')[1].split(' ').slice(11, 13)
  return (Number(user) + Number(system)) / TICKS_A_SECOND
}

/** Of a process and all under it. Linux adds the time of a child that has ended to its parent's, so that counts too. */
export function treeCpuSeconds(root) {
  const ticks = tree(root).flatMap(
    (pid) => proc(`${pid}/stat`).split(') ')[1]?.split(' ').slice(11, 15) ?? [],
  )
  return ticks.reduce((sum, each) => sum + Number(each), 0) / TICKS_A_SECOND
}

/** Waits until these processes, and all under them, use less than half a core between them. */
export async function untilQuiet(roots) {
  const used = () => roots.reduce((sum, root) => sum + treeCpuSeconds(root), 0)
  await until('the peers to be quiet', async () => {
    const before = used()
    await sleep(QUIET_MS)
    return used() - before < QUIET_MS / 2000
  })
}

/** Runs `work`, and gives its seconds and the peak memory of the trees under `roots()`: summed, and of any one process. */
export async function measure(roots, work) {
  const peaks = { totalMb: 0, largestMb: 0 }
  const sampler = setInterval(() => {
    const sizes = roots().flatMap(tree).map(residentMb)
    peaks.totalMb = Math.max(
      peaks.totalMb,
      sizes.reduce((sum, size) => sum + size, 0),
    )
    peaks.largestMb = Math.max(peaks.largestMb, ...sizes)
  }, SAMPLE_MS)
  const startMs = performance.now()
  try {
    await work()
    return { seconds: (performance.now() - startMs) / 1000, ...peaks }
  } finally {
    clearInterval(sampler)
  }
}

/** The whole life of one `mrpeer` command, and with it the memory of the sandbox's peers. */
export function measureCommand(box, args) {
  const running = () => box.commands.filter(({ isRunning }) => isRunning).map(({ pid }) => pid)
  return measure(running, () => box.ok(args))
}

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b)
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2
}

export async function repeat(times, work) {
  const results = []
  for (let run = 0; run < times; run++) results.push(await work(run))
  return results
}

/** In Markdown, so that it can go into the docs as it is. */
export function printTable(title, header, rows) {
  const line = (cells) =>
    `| ${cells.map((cell) => (typeof cell === 'number' ? Number(cell.toPrecision(3)) : (cell ?? ''))).join(' | ')} |`
  console.log(
    [`\n${title}\n`, line(header), `|${'---|'.repeat(header.length)}`, ...rows.map(line)].join('\n'),
  )
}
