import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { beforeEach, expect, test, vi } from 'vitest'
import { gen } from '../../../node/cli/commands/gen.ts'

let dir: string

beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'mrpeer-gen-'))
  const stdout = vi.spyOn(process.stdout, 'write').mockReturnValue(true)
  return () => {
    stdout.mockRestore()
    rmSync(dir, { recursive: true })
  }
})

async function generated(kind, size, flags = {}) {
  const output = join(dir, 'data')
  await gen(kind, size, { output, seed: 1, overwrite: true, ...flags })
  return readdirSync(output)
    .sort()
    .map((name) => readFileSync(join(output, name), 'latin1'))
    .join('')
}

test.each([
  ['text', /^[a-z]+( [a-z]+){7,15}$/],
  ['records', /^[ -~]{10} {2}[0-9A-F]{32} {2}[0-9A-F]{53}$/],
  [
    'visits',
    /^\d+\.\d+\.\d+\.\d+,http:\/\/\w+\.example\/\w+\.html,20\d\d-\d\d-\d\d,\d+,\w+\/\d\.\d \(\w+\)$/,
  ],
])('%s is whole lines that nearly fill the size, and follows the seed', async (kind, shape) => {
  for (const size of [1000, 5 * 2 ** 20]) {
    const data = await generated(kind, size)
    expect(data.length).toBeLessThanOrEqual(size)
    expect(data.length).toBeGreaterThan(size - 800)
    expect(data.split('\n').filter((line) => !shape.test(line))).toEqual([''])
  }
  const data = await generated(kind, 5000)
  expect(await generated(kind, 5000, { output: `file://${dir}/data` })).toBe(data)
  expect(await generated(kind, 5000, { seed: 2 })).not.toBe(data)
  expect(readdirSync(dir)).toEqual(['data'])
})

test('a folder is replaced only on request, and never one that holds other things', async () => {
  const data = await generated('records', 1000)
  await expect(generated('text', 1000, { overwrite: false })).rejects.toMatchObject({ code: 'EXISTS' })
  await expect(generated('text', 5)).rejects.toMatchObject({ code: 'USAGE' })
  expect(readFileSync(join(dir, 'data', 'part-0.txt'), 'latin1')).toBe(data)

  const output = join(dir, 'thesis')
  mkdirSync(output)
  writeFileSync(join(output, 'draft.tex'), '')
  await expect(generated('text', 1000, { output })).rejects.toMatchObject({ code: 'EXISTS' })
  expect(readdirSync(output)).toEqual(['draft.tex'])
})
