// Input far beyond memory.

import { execFileSync } from 'node:child_process'
import { consume, INPUT_KINDS, inputFor, inSandbox, jobFile } from './data.ts'
import { measureCommand, median, printTable, repeat } from './measure.ts'

export async function large({ mib = 512, runs = 3, jobs = Object.keys(INPUT_KINDS) }) {
  const rows = []
  for (const job of jobs) {
    const timed = async (size, times) => {
      const input = await inputFor(job, size)
      return repeat(times, () =>
        inSandbox((box) => measureCommand(box, ['run', jobFile(job), input, '-o', 'out'])),
      )
    }
    const smallSeconds = median((await timed(mib, runs)).map(({ seconds }) => seconds))
    const [{ seconds, totalMb }] = await timed(10 * mib, 1)
    rows.push([job, smallSeconds, seconds, seconds / smallSeconds, totalMb])
  }
  printTable(
    'Ten times the input',
    ['Job', `${mib} MiB, s`, `${10 * mib} MiB, s`, 'Ratio', 'Peak memory, MB'],
    rows,
  )
}

export async function external({ mib = 2048 }) {
  const input = await inputFor('sort', mib)
  const script = 'LC_ALL=C sort -S 25% "$0"/* | sha256sum | cut -c1-16'
  const expected = execFileSync('sh', ['-c', script, input], { encoding: 'utf8' }).trim()
  const rows = []
  for (const command of ['run', 'submit']) {
    await inSandbox(async (box) => {
      if (command === 'submit') await box.startCluster(3)
      const { seconds, largestMb } = await measureCommand(box, [
        command,
        'sort',
        input,
        '-o',
        'out',
        '--memory',
        '64m',
      ])
      if (consume('sort', box.path('out')) !== expected) throw new Error(`${command} differs from sort(1)`)
      rows.push([command, seconds, largestMb])
    })
  }
  printTable(
    `Sorting ${mib} MiB with --memory 64m gives the bytes of LC_ALL=C sort`,
    ['Command', 'Seconds', 'Largest process, MB'],
    rows,
  )
}
