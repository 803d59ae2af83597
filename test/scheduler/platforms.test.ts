import { expect, test } from 'vitest'
import { Worker } from '../../scheduler/worker/worker.ts'
import { idOf, Rig } from './rig.ts'

const needs = [{ name: 'sharp', builds: [{ os: ['linux'], cpu: ['x64'] }] }]

/** A peer's name begins with its processor. */
function join(rig, ...peers) {
  for (const peer of peers) {
    const platform = { os: 'linux', cpu: peer.split('-')[0], libc: 'glibc', abi: '115' }
    const worker = new Worker(idOf(peer), 1, undefined, platform)
    rig.workers.set(peer, worker)
    worker.handle({ type: 'master', cluster: rig.cluster, master: 'master', term: rig.term })
  }
  rig.settle()
  return rig
}

test('a peer of another platform gets no attempt of the job, not even a retry or a backup, but serves other jobs', () => {
  const rig = join(new Rig([]), 'arm64', 'x64')
  rig.start({ maps: 3, reduces: 1, needs })
  expect(rig.placement()).toEqual(['map 0@x64'])
  rig.fail('map 0')
  rig.finish(rig.running[0])
  rig.finish(rig.running[0])
  rig.pass(30_000)
  expect(new Set(rig.running.map(({ peer }) => peer))).toEqual(new Set(['x64']))

  rig.submit({ id: 'ffffffffff' })
  expect(rig.placement('planning')).toEqual(['planning@arm64'])
  rig.end(rig.attempt('planning'), { status: 'planned', steps: [], used: [] })
  rig.finishAll()
  expect(rig.summary().state).toBe('succeeded')
})

test('a job whose last fit peer has died says so, and goes on when another comes', () => {
  const rig = join(new Rig([]), 'arm64', 'x64')
  rig.start({ maps: 1, reduces: 0, needs })
  expect(rig.summary().waitingFor).toBeUndefined()
  rig.kill('x64')
  expect(rig.running).toEqual([])
  expect(rig.summary().waitingFor).toContain(
    'sharp is installed for linux-x64, and the peers are linux-arm64-glibc',
  )

  join(rig, 'x64-new').finishAll()
  expect(rig.summary().state).toBe('succeeded')
})

test('no job is called unfit while a live peer has yet to report', () => {
  const rig = join(new Rig([]), 'arm64')
  expect(rig.master.whyUnsuited(needs)).toContain('sharp')
  rig.cut.add('x64')
  expect(join(rig, 'x64').master.whyUnsuited(needs)).toBeUndefined()
})

test('a job fails when its fit peers keep losing attempts, though the others have lost none', () => {
  const rig = join(new Rig([]), 'arm64', 'x64')
  rig.start({ maps: 20, reduces: 0, needs })
  for (let losses = 0; losses < 8; losses++) {
    while (rig.running.length === 0) rig.pass(1000)
    rig.end(rig.running[0], { status: 'lost', reason: 'no mount' })
  }
  expect(rig.summary().error).toContain("No peer can run the job's tasks")
})
