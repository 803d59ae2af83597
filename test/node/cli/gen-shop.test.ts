import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { rowsOf, withDuckDB } from '../../bench/oracle.ts'
import { sandbox } from '../../e2e/fixtures.ts'
import { until } from '../../support/sandbox.ts'

const TABLES = ['customers', 'items', 'orders', 'products']

/** Every Parquet file's bytes, by its path in the folder. */
function filesOf(dir) {
  const names = readdirSync(dir, { recursive: true }).filter((name) => name.endsWith('.parquet'))
  return Object.fromEntries(names.sort().map((name) => [name, readFileSync(join(dir, name), 'base64')]))
}

test('a shop is about its size, with several files for a large table, and follows the seed', async () => {
  const box = sandbox()
  const output = "Ann's shop"
  const { bytes } = (await box.ok(['gen', 'shop', '1m', '-o', output, '--json'])).json()
  const files = filesOf(box.path(output))
  expect(Object.values(files).reduce((sum, file) => sum + Buffer.byteLength(file, 'base64'), 0)).toBe(bytes)
  expect(Math.abs(bytes / 2 ** 20 - 1)).toBeLessThan(0.1)
  expect(readdirSync(box.path(output)).sort()).toEqual(['_SUCCESS', ...TABLES])
  expect(TABLES.map((table) => readdirSync(box.path(output, table)).length)).toEqual([1, 4, 4, 1])

  await box.ok(['gen', 'shop', '1m', '-o', 'again'])
  expect(filesOf(box.path('again'))).toEqual(files)
  await box.ok(['gen', 'shop', '1m', '-o', 'again', '--seed', 2, '--overwrite'])
  const others = filesOf(box.path('again'))
  expect(Object.keys(files).filter((name) => others[name] === files[name])).toEqual([])
})

test('its tables agree with each other, and have skew and nulls', async () => {
  const box = sandbox()
  await box.ok(['gen', 'shop', '1m', '-o', 'shop'])
  const tables = Object.fromEntries(TABLES.map((table) => [table, box.path('shop', table)]))
  await withDuckDB(tables, box.path('spill'), async (duck) => {
    const number = async (text) => Number((await rowsOf(duck, text))[0][0])
    for (const faulty of [
      'orders QUALIFY order_id <> row_number() OVER (ORDER BY ordered_at, order_id)',
      'orders ANTI JOIN customers USING (customer_id) WHERE customer_id IS NOT NULL',
      'customers c ANTI JOIN customers r ON r.customer_id = c.referred_by WHERE c.referred_by IS NOT NULL',
      'items i ANTI JOIN products p ON p.product_id = i.product_id AND p.price = i.unit_price',
      `orders FULL JOIN (
         SELECT order_id, sum(trunc(quantity * unit_price * (1 - coalesce(discount, 0)), 2)) AS due FROM items GROUP BY ALL
       ) USING (order_id) WHERE total IS DISTINCT FROM due`,
    ])
      expect(await rowsOf(duck, `FROM ${faulty} LIMIT 1`), faulty).toEqual([])

    expect(await number('SELECT countif(customer_id = 1) / count(*) FROM orders')).toBeCloseTo(0.1, 1)
    expect(await number('SELECT countif(customer_id IS NULL) / count(*) FROM orders')).toBeCloseTo(0.03, 2)
    expect(await number('SELECT countif(product_id <= 5) / count(*) FROM items')).toBeGreaterThan(0.2)
    expect(
      await number('SELECT count(*) FROM customers ANTI JOIN orders USING (customer_id)'),
    ).toBeGreaterThan(0)
  })
})

test('the store gets the same files', async () => {
  const box = sandbox()
  await box.startCluster(1)
  for (const output of ['shop', 'mr:/shop']) await box.ok(['gen', 'shop', '32k', '-o', output])
  await box.ok(['fs', 'get', 'mr:/shop', 'fetched'])
  expect(filesOf(box.path('fetched'))).toEqual(filesOf(box.path('shop')))
})

test('a size that is too small, or Ctrl-C, leaves nothing', async () => {
  const box = sandbox()
  box.write('out/kept', '')
  const listed = () => readdirSync(box.path('out'), { recursive: true })
  expect(await box.cli(['gen', 'shop', '1k', '-o', 'out/shop'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('32k or more'),
  })
  expect(listed()).toEqual(['kept'])

  const command = box.spawn(['gen', 'shop', '10g', '-o', 'out/shop'])
  await until('the first file', () => listed().some((name) => name.endsWith('.parquet')))
  expect(await command.kill('SIGINT')).toMatchObject({ code: 130 })
  expect(listed()).toEqual(['kept'])
})
