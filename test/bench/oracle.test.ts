import { expect, test } from 'vitest'
import { sandbox } from '../e2e/fixtures.ts'
import { difference, withDuckDB, writeRows } from './oracle.ts'

const rows = (values) => `FROM (VALUES ${values}) AS t(name, mean)`
const ROWS = rows("('a', 1 / 3), ('a', 1 / 3), (NULL, 2), ('b', NULL)")

test.each([
  ['another order', ROWS, "('b', NULL), (NULL, 2), ('a', 1 / 3), ('a', 1 / 3)", true],
  ['a float that is rounded', ROWS, "('a', 1 / 3 + 1e-14), ('a', 1 / 3), (NULL, 2), ('b', NULL)", true],
  ['a decimal for a float', ROWS, "('a', 0.333333), ('a', 0.333333), (NULL, 2), ('b', NULL)", true],
  ['another float', ROWS, "('a', 1 / 3 + 1e-6), ('a', 1 / 3), (NULL, 2), ('b', NULL)", false],
  ['a number for a null', ROWS, "('a', 1 / 3), ('a', 1 / 3), (NULL, 2), ('b', 0)", false],
  ['another row twice', ROWS, "('a', 1 / 3), (NULL, 2), (NULL, 2), ('b', NULL)", false],
  ['a row too few', ROWS, "('a', 1 / 3), (NULL, 2), ('b', NULL)", false],
  [
    'the order asked for',
    `${ROWS} ORDER BY name`,
    "('a', 1 / 3), ('a', 1 / 3), ('b', NULL), (NULL, 2)",
    true,
  ],
  [
    'an order not asked for',
    `${ROWS} ORDER BY name`,
    "('b', NULL), ('a', 1 / 3), ('a', 1 / 3), (NULL, 2)",
    false,
  ],
])("the benchmark's check judges %s", async (_, query, values, agrees) => {
  const box = sandbox()
  await withDuckDB({}, box.path('spill'), async (duck) => {
    await writeRows(duck, query, box.path('expected'))
    await writeRows(duck, rows(values), box.path('actual'))
    const found = await difference(duck, query, box.path('expected'), box.path('actual'))
    expect(found).toEqual(agrees ? undefined : expect.stringContaining('it has'))
  })
})
