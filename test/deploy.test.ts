// The files in docs/deploy. test/full/guide.test.ts runs their commands.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, it } from 'vitest'
import { MemoryBudget } from '../jobs/process/resources.ts'
import { ROOT } from './support/sandbox.ts'

/** The larger of the two defaults of --memory. */
const QUERY_MEMORY_BYTES = 2 ** 30

const doc = (name) => readFileSync(join(ROOT, 'docs', name), 'utf8')

describe.each(['statefulset.yaml', 'guests.yaml'])('%s', (name) => {
  const manifest = doc(`deploy/${name}`)

  it('reserves, and is held to, the memory that its slots take by default', () => {
    const slots = Number(/--slots=(\d+)/.exec(manifest)[1])
    const [requestedMb, limitMb] = ['requests', 'limits'].map(
      (kind) => 1024 * new RegExp(`${kind}: .*memory: (\\d+)Gi`).exec(manifest)[1],
    )
    const taskMb = (containerMb) => new MemoryBudget(slots, containerMb).totalMb(QUERY_MEMORY_BYTES)
    expect(requestedMb).toBe(limitMb)
    expect(taskMb(limitMb)).toBe(taskMb(Number.POSITIVE_INFINITY))
  })

  it('is ready by /readyz', () => {
    expect(manifest).toMatch(/readinessProbe:\s+httpGet: \{ path: \/readyz,/)
  })
})

it("the StatefulSet's pods start and find each other before any is ready", () => {
  expect(doc('deploy/statefulset.yaml')).toMatch(
    /publishNotReadyAddresses: true.*podManagementPolicy: Parallel/s,
  )
})

it('the manual asks for a systemd that knows all that the unit uses', () => {
  const introducedIn = { 'OOMPolicy=': 243, 'LoadCredential=': 247, '%d': 251 }
  const used = Object.keys(introducedIn).filter((word) => doc('deploy/mrpeer.service').includes(word))
  const asked = Number(/systemd\W+(\d+) or later/.exec(doc('operations.md'))[1])
  expect(asked).toBe(Math.max(...used.map((word) => introducedIn[word])))
})
