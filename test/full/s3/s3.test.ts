// One file, so that the suites share a server: SeaweedFS takes no data in its first 15 s.

import { afterAll, beforeAll, beforeEach, describe } from 'vitest'
import { useAws } from '../../support/aws.ts'
import { relay, weed } from './fixtures.ts'

beforeAll(async () => {
  await weed.start()
  await relay.start(weed.endpoint)
  useAws(relay.endpoint)
})
beforeEach(() => {
  relay.rule = () => {}
  relay.seen = []
})
afterAll(async () => {
  relay.close()
  await weed.close()
})

describe('input', () => import('./input.ts'))
describe('output', () => import('./output.ts'))
describe('jobs', () => import('./jobs.ts'))
describe('queries', () => import('./queries.ts'))
describe('guests', () => import('./guests.ts'))
