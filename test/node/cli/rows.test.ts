import { expect, it } from 'vitest'
import { renderResult } from '../../../node/cli/view/rows.ts'
import { sandbox } from '../../e2e/fixtures.ts'

async function printed(format, parts, stream = {}) {
  const box = sandbox()
  box.write('out/_SUCCESS', '')
  for (const [at, text] of parts.entries()) box.write(`out/part-0000${at}.${format}`, text)
  const pieces = []
  for await (const piece of renderResult(box.path('out'), format, stream)) pieces.push(Buffer.from(piece))
  return Buffer.concat(pieces).toString()
}

function cells(columns, ...rows) {
  const header = { names: Object.keys(columns), types: Object.values(columns) }
  return [header, ...rows].map((line) => `${JSON.stringify(line)}\n`).join('')
}

const COLUMNS = { city: 'VARCHAR', sum: 'DECIMAL(38,2)', ids: 'INTEGER[]' }

it('aligns a table over all its parts, by the width that a terminal gives each character', async () => {
  const parts = [
    cells(COLUMNS, ['東京', '1.50', '[1]']),
    cells(COLUMNS),
    cells(COLUMNS, ['a\n\x1b', null, null], ['e\u0301', '1000.00', '[]']),
  ]
  expect((await printed('table', parts)).split('\n')).toEqual([
    'city      |     sum | ids',
    '----------+---------+-----',
    '東京      |    1.50 | [1]',
    'a\\n\\u001b |    NULL | NULL',
    'e\u0301         | 1000.00 | []',
    '(3 rows)',
    '',
  ])
  expect(await printed('table', [cells({ n: 'BIGINT' })])).toBe('n\n-\n(0 rows)\n')
})

it('cuts long text only on a terminal, and never a number', async () => {
  const [text, number] = ['語'.repeat(50_000), '1'.repeat(20)]
  const parts = [cells({ text: 'VARCHAR', n: 'HUGEINT' }, [text, number], ['short', '1'])]
  const onTerminal = (await printed('table', parts, { isTTY: true, columns: 35 })).split('\n')
  expect(onTerminal[2]).toBe(`語語語語語…  | ${number}`)
  const inFile = (await printed('table', parts)).split('\n')
  expect(inFile[2]).toBe(`${text} | ${number}`)
  expect(inFile[3].length).toBeLessThan(300)
})

it('prints one header for CSV, and exact bytes to all but a terminal', async () => {
  const header = '"a\n""b""",c\n'
  const parts = [`${header}1,\x1b\n`, header, `${header}2,x\n`]
  expect(await printed('csv', parts)).toBe(`${header}1,\x1b\n2,x\n`)
  expect(await printed('csv', parts, { isTTY: true })).toBe(`${header}1,\\u001b\n2,x\n`)
  expect(await printed('jsonl', ['{"a":"\x9b"}\n'], { isTTY: true })).toBe('{"a":"\\u009b"}\n')
})
