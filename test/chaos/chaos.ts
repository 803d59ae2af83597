// Faults under a stream of work, then a calm in which everything must be whole and nothing left over.

import assert from 'node:assert/strict'
import { existsSync, readdirSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { Random } from '../../election/random.ts'
import { until } from '../support/sandbox.ts'
import { Faults } from './faults.ts'
import { Files } from './files.ts'
import { Fresh } from './fresh.ts'
import { checkMayFail, prepareCases, runOneJob } from './jobs.ts'
import { runOnePipeline } from './pipelines.ts'
import { runOneQuery } from './queries.ts'
import { Rig } from './rig.ts'

/** One job at a time in each lane. The slow ones have their own, so that they hold up no other. */
const LANES = [['steady', 'fickle', 'rogue', 'greedy', 'late'], ['flaky'], ['patient']]
/** They join the first lane where each peer has a small disk. */
const DISK_MOODS = ['swollen']
/** Faults and new work pause for a job this old. Enough of either would starve any job, which is not a hang. */
const STARVED_MS = 40_000
const LONGEST_LULL_MS = 1500
/** Any one step that takes this long has hung. */
const HANG_MS = 170_000

/** The seed fixes the faults and the work, but not how real processes interleave. */
export async function chaos({ faults, seed, hasDisks = false, log = () => {}, onFailure }) {
  const rig = new Rig({ hasDisks })
  const halt = () => rig.halt()
  process.once('exit', halt)
  try {
    await rig.start(5)
    await storm(rig, faults, (name) => new Random(`${seed}/${name}`), log)
    return rig.tally
  } catch (error) {
    await onFailure?.(rig)
    throw error
  } finally {
    process.off('exit', halt)
    halt()
    await rig.box.close()
  }
}

async function storm(rig, count, randomFor, log) {
  const cases = await prepareCases(rig)
  const faults = new Faults(rig, randomFor('faults'))
  const files = new Files(rig, randomFor('files'))
  const fresh = new Fresh(rig, randomFor('fresh'))
  await fresh.start()
  /** By lane, when the job that it is running began. */
  const jobStartsMs = new Map()
  const isStarved = () => performance.now() - Math.min(...jobStartsMs.values()) > STARVED_MS
  const repeat = async (what, step) => {
    while (rig.tally.faults < count && !rig.isOver)
      await (isStarved() ? sleep(100) : unlessHung(what, step()))
  }
  const lanes = [
    ...LANES.with(0, rig.disks ? [...LANES[0], ...DISK_MOODS] : LANES[0]).map(
      (moods) => (random) => runOneJob(rig, { cases, moods }, random),
    ),
    (random) => runOnePipeline(rig, cases, random),
    (random) => runOneQuery(rig, cases, random),
    () => fresh.step(),
  ]
  const lulls = randomFor('lulls')
  await Promise.all([
    repeat('a fault', async () => {
      await sleep(lulls.below(LONGEST_LULL_MS))
      const fault = await faults.next()
      log(
        `${++rig.tally.faults}: ${fault}; ${rig.tally.jobs} jobs, ${rig.tally.pipelines} pipelines and ${rig.tally.queries} queries done`,
      )
    }),
    repeat('a file operation', () => files.step().then(() => sleep(100))),
    ...lanes.map((runOne, lane) => {
      const random = randomFor(`jobs ${lane}`)
      return repeat('a job', () => {
        jobStartsMs.set(lane, performance.now())
        return runOne(random).finally(() => jobStartsMs.delete(lane))
      })
    }),
  ])
  await faults.calm()
  await fresh.stop()
  await unlessHung('the check of the store', checkWhole(rig, files))
  await checkTidy(rig, fresh.codeBlock)
  faults.checkNoneCrashed()
  // Only there can the processes be found, and only there are detached ones killed.
  if (process.platform === 'linux') await checkNoTaskOutlives(rig)
}

function unlessHung(what, step) {
  const over = new AbortController()
  const hang = sleep(HANG_MS, undefined, { signal: over.signal, ref: false })
  return Promise.race([step, hang.then(() => assert.fail(`${what} hangs`))]).finally(() => over.abort())
}

async function checkWhole(rig, files) {
  const { box, client } = rig
  await box.settled(client)
  // A submit that a blackout cut short may have gone through.
  for (const { id } of await client.jobs()) {
    if (rig.judged.has(id)) continue
    const report = await client.wait(id)
    if (report.state !== 'succeeded') checkMayFail(rig, report, 0)
  }
  await files.verifyAll()
  await until('every file to have all its copies', async () => {
    const { lost, damagedCopies, underReplicated } = await client.fs.check()
    assert.deepEqual({ lost, damagedCopies }, { lost: [], damagedCopies: 0 })
    return underReplicated.length === 0
  })
}

async function checkTidy({ box, client }, codeBlock) {
  for (const { path } of await client.fs.list('/')) await client.fs.remove(path, { recursive: true })
  const namesIn = (...path) => (existsSync(box.path(...path)) ? readdirSync(box.path(...path)) : [])
  const inPeers = (folder) => box.livePeers.flatMap(({ dir }) => namesIn(dir, folder))
  const litter = () => [
    ...inPeers('scratch'),
    // One block stays on purpose: the store keeps the code that the incremental jobs uploaded.
    ...inPeers('blocks').filter((block) => block !== codeBlock),
    ...namesIn('out').filter((name) => name.startsWith('.')),
  ]
  await until('the litter to go', () => litter().length === 0).catch(() => assert.deepEqual(litter(), []))
}

async function checkNoTaskOutlives(rig) {
  const peers = rig.box.livePeers
  assert.ok(rig.processes().length >= peers.length, 'the search for processes misses the peers')
  await Promise.all(peers.map((peer) => peer.kill()))
  await until('every task process to end', () => rig.processes().length === 0).catch(() =>
    assert.deepEqual(rig.processes(), []),
  )
}
