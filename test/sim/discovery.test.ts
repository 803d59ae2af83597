import { test } from 'vitest'
import { simulateDiscovery } from './discovery.ts'

test('discovery founds one cluster, and follows its addresses, in 40 seeds', () => {
  for (let seed = 1; seed <= 40; seed++) simulateDiscovery(seed)
})
