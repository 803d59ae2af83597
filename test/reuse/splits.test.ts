import { expect, test } from 'vitest'
import { Choices } from '../../jobs/reuse/choices.ts'
import { accessTo, file, plan, readAll } from '../jobs/formats/harness.ts'

const MIB = 2 ** 20

test('a large file in a folder is cut finely only at its end, and every row is read once', async () => {
  const rows = Array.from({ length: 165 }, (_, at) => `${at},"${'x\n'.padStart(1024).repeat(1024)}"\n`)
  const files = [file(`id,text\n${rows.join('')}`)]
  const starts = async (options) =>
    (await plan('csv', accessTo(files, options), 32 * MIB)).map(({ pieces }) => pieces[0].start / MIB)

  const choices = new Choices([])
  expect(await starts({ choices: new Choices([], 32 * MIB) })).toEqual([0, 32, 64, 96, 128, 160])
  const splitBytes = choices.splitBytes(5120 * MIB)
  expect(await starts({ choices })).toEqual([0, 64, 128, 160])
  expect(await starts({ choices, segmentBytes: 32 * MIB })).toEqual([0, 32, 64, 96, 128, 160])
  const entries = await readAll('csv', files, { choices, splitBytes })
  expect(entries.map(({ record }) => Number(record.id))).toEqual([...rows.keys()])
})
