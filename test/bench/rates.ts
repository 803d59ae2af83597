// Input, shuffle and output rates over time, drawn as in the paper's Figure 3.

import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../support/sandbox.ts'
import { inputFor, inSandbox, jobFile } from './data.ts'

const SERIES = {
  Input: 'mrpeer.map.bytes.in',
  Shuffle: 'mrpeer.shuffle.bytes',
  Output: 'mrpeer.output.bytes',
}
const [WIDTH, HEIGHT, LEFT, TOP, GAP] = [320, 90, 56, 34, 26]
const POINTS = 24

async function sampleJob(job, mib) {
  const input = `file://${await inputFor(job, mib)}`
  return inSandbox(async (box) => {
    const client = await box.startCluster(2)
    const samples = [{ seconds: 0, counters: {} }]
    const startMs = performance.now()
    const onProgress = ({ counters }) =>
      samples.push({ seconds: (performance.now() - startMs) / 1000, counters })
    const { error } = await client.run(jobFile(job), {
      input,
      output: `file://${box.path('out')}`,
      onProgress,
    })
    if (error) throw new Error(error)
    return samples
  })
}

/** MB/s between samples that lie far enough apart for a task's reports to have come in. */
function ratesOf(samples, counter) {
  const stride = Math.max(2, Math.round(samples.length / POINTS))
  const kept = samples.filter((_, at) => at % stride === 0 || at === samples.length - 1)
  return kept.slice(1).map((to, at) => {
    const from = kept[at]
    const bytes = (to.counters[counter] ?? 0) - (from.counters[counter] ?? 0)
    return {
      from: from.seconds,
      to: to.seconds,
      rate: Math.max(0, bytes / 1e6 / (to.seconds - from.seconds)),
    }
  })
}

function drawJob(title, samples, left) {
  const seconds = samples.at(-1).seconds
  const rates = Object.values(SERIES).map((counter) => ratesOf(samples, counter))
  const most = Math.ceil(Math.max(...rates.flat().map(({ rate }) => rate)) / 100) * 100
  const text = (x, y, words, anchor = 'start') =>
    `<text x="${x}" y="${y}" text-anchor="${anchor}">${words}</text>`
  const panels = Object.keys(SERIES).flatMap((name, row) => {
    const bottom = TOP + HEIGHT + row * (HEIGHT + GAP)
    const point = (at, rate) =>
      `${(left + (WIDTH * at) / seconds).toFixed(1)},${(bottom - (HEIGHT * rate) / most).toFixed(1)}`
    const steps = rates[row].flatMap(({ from, to, rate }) => [point(from, rate), point(to, rate)])
    return [
      `<polygon points="${[point(0, 0), ...steps, point(seconds, 0)].join(' ')}" fill="#3572b0"/>`,
      `<path d="M${left} ${bottom - HEIGHT}V${bottom}H${left + WIDTH}" fill="none" stroke="#666"/>`,
      text(left - 5, bottom - HEIGHT + 10, most, 'end'),
      text(left - 5, bottom, 0, 'end'),
      text(left + WIDTH, bottom - HEIGHT - 3, `${name}, MB/s`, 'end'),
    ]
  })
  const axis = TOP + 3 * HEIGHT + 2 * GAP + 16
  return [
    text(left, 18, title),
    ...panels,
    text(left, axis, 0),
    text(left + WIDTH, axis, `${seconds.toFixed(1)} s`, 'end'),
  ]
}

export async function rates({ mib = 5120 }) {
  const shapes = []
  for (const [column, job] of ['grep', 'sort'].entries()) {
    shapes.push(...drawJob(`${job}, ${mib} MiB`, await sampleJob(job, mib), LEFT + column * (WIDTH + LEFT)))
  }
  const [width, height] = [2 * (WIDTH + LEFT) + 16, TOP + 3 * (HEIGHT + GAP)]
  const svg = [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12">`,
    '<title>Input, shuffle and output rates over time</title>',
    `<rect width="${width}" height="${height}" fill="#fff"/>`,
    ...shapes,
    '</svg>\n',
  ]
  writeFileSync(join(ROOT, 'docs/rates.svg'), svg.join('\n'))
  console.log('Wrote docs/rates.svg')
}
