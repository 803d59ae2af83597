import { expect, test } from 'vitest'
import { Inventory } from '../../../storage/blocks/inventory.ts'

test('a keeper refuses earlier trims, and after a restart all that were meant for its earlier run', () => {
  const inventory = new Inventory('a', 'first run')
  inventory.keepFor(5)
  inventory.keepFor(3)
  expect([4, 6].map((ticket) => inventory.mayTrim(ticket, 'first run'))).toEqual([false, true])
  expect(new Inventory('a', 'second run').mayTrim(4, 'first run')).toBe(false)
})
