// What the cluster costs beside one machine: three peers of one slot, with the default paths through the store.

import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { consume, INPUT_KINDS, inputFor, inSandbox, jobFile, RIVAL, runRival } from './data.ts'
import { cpuSeconds, measure, measureCommand, median, printTable } from './measure.ts'

const COPIES = 3
const WRITE_COPIES = `for copy in $(seq ${COPIES}); do
  for file in "$0"/*; do dd if="$file" of="floor-$copy" bs=4M oflag=append conv=notrunc status=none; done
  sync "floor-$copy"
done`
const PEERS_BYTES = 'du -sbc peer-*/blocks peer-*/scratch 2>/dev/null | tail -1'

class Bench {
  timings = new Map()

  constructor(box, client) {
    this.box = box
    this.client = client
  }

  shell(script, ...args) {
    return execFileSync('sh', ['-c', script, ...args], { cwd: this.box.dir, encoding: 'utf8' })
  }

  /** Waits until the peers have deleted all but `keptMib`, so that no measure pays for the one before. */
  async settle(keptMib = 0) {
    while (Number.parseInt(this.shell(PEERS_BYTES), 10) > (keptMib + 8) * 2 ** 20) await sleep(200)
    this.shell('sync')
  }

  async time(name, work) {
    const peersCpu = () => this.box.peers.reduce((sum, { pid }) => sum + cpuSeconds(pid), 0)
    const before = peersCpu()
    const { seconds } = await work()
    this.timings.set(name, [...(this.timings.get(name) ?? []), { seconds, cpu: peersCpu() - before }])
  }

  command(name, ...args) {
    return this.time(name, () => measureCommand(this.box, args))
  }

  /** Runs a job to the folder `out`, and checks its output against the first run of that job. */
  async job(name, command, job, input, checksums) {
    await this.command(name, command, jobFile(job), input, '-o', 'out')
    if (command === 'submit')
      this.timings.get(name).at(-1).copies = (await this.client.jobs()).at(-1).outputCopies ?? 0
    const checksum = consume(job, this.box.path('out'))
    checksums[job] ??= checksum
    if (checksum !== checksums[job]) throw new Error(`${name} disagrees with the first run of ${job}`)
  }

  medianOf(name, figure = 'seconds') {
    const all = this.timings.get(name)
    return all && median(all.map((timing) => timing[figure]))
  }
}

async function round(bench, { mib, jobs }, checksums) {
  const records = await inputFor('grep', mib)
  await bench.time('floor', () =>
    measure(
      () => [],
      () => bench.shell(WRITE_COPIES, records),
    ),
  )
  bench.shell('rm floor-*; sync')
  await bench.command('fs put', 'fs', 'put', records, 'mr:/records')
  await bench.job('run grep', 'run', 'grep', records, checksums)
  await bench.job('submit grep, stored', 'submit', 'grep', 'mr:/records', checksums)
  await bench.command('fs get', 'fs', 'get', 'mr:/records', 'got')
  rmSync(bench.box.path('got'), { recursive: true })
  await bench.client.fs.remove('mr:/records', { recursive: true })
  for (const job of jobs) {
    const input = await inputFor(job, mib)
    await bench.settle()
    if (job !== 'grep') await bench.job(`run ${job}`, 'run', job, input, checksums)
    await bench.job(`submit ${job}`, 'submit', job, input, checksums)
  }
  await bench.settle()
}

export async function cluster({
  mib = 512,
  runs = 3,
  jobs = Object.keys(INPUT_KINDS),
  rivals = ['spark-rdd', 'spark-sql'],
}) {
  if (rivals.length > 0) execFileSync('bash', [RIVAL, 'setup'], { stdio: 'inherit' })
  const checksums = {}
  const bench = await inSandbox(async (box) => {
    const own = new Bench(box, await box.startCluster(3))
    for (let run = 0; run < runs; run++) await round(own, { mib, jobs }, checksums)
    return own
  })
  printTable(
    `Three peers of one slot, ${mib} MiB, median of ${runs}; all outputs agree`,
    ['Measure', 'Seconds', 'Each run', "The peers' own CPU, s", 'Outputs given a second holder'],
    [...bench.timings].map(([name, all]) => [
      name,
      bench.medianOf(name),
      all.map(({ seconds }) => seconds.toFixed(2)).join(', '),
      bench.medianOf(name, 'cpu'),
      all.flatMap(({ copies }) => copies ?? []).join(', '),
    ]),
  )

  const floor = bench.medianOf('floor')
  const ratios = [
    ['fs put ÷ the floor', bench.medianOf('fs put') / floor],
    ['grep in the store ÷ run', bench.medianOf('submit grep, stored') / bench.medianOf('run grep')],
  ]
  for (const job of jobs.filter((each) => each !== 'grep')) {
    const input = await inputFor(job, mib)
    for (const rival of rivals) {
      const { warmSeconds } = await inSandbox((box) => runRival(rival, job, input, box.path('out')))
      const [allowance, words] = job === 'sort' ? [2 * floor, ' + two floors'] : [0, '']
      const name = `submit ${job} ÷ (warm ${rival}, ${warmSeconds.toFixed(1)} s${words})`
      ratios.push([name, bench.medianOf(`submit ${job}`) / (warmSeconds + allowance)])
    }
  }
  printTable('As ratios', ['Measure', 'Ratio'], ratios)
}
