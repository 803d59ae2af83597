// A stream of jobs, each compared with a sequential run.

import assert from 'node:assert/strict'
import { existsSync, lstatSync, readlinkSync, rmSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { ROOT } from '../support/sandbox.ts'
import { makeText } from '../support/words.ts'
import { DISK_BYTES } from './disks.ts'
import { TASK_MEMORY_MB } from './rig.ts'

const JOB = join(ROOT, 'test/chaos/job.ts')
const SPLIT_BYTES = 50_000
const SHAPES = [
  { lines: 3000, reducers: 2 },
  { lines: 6000, reducers: 3 },
]
const PRIORITIES = 3
const PLACES = ['local', 'store', 'shared']

/** Writes the inputs, here and to the store, and runs the job on each with no cluster. */
export function prepareCases({ box, client }) {
  return Promise.all(
    SHAPES.map(async ({ lines, reducers }, index) => {
      const name = `in/${index}`
      await client.fs.put(box.write(name, makeText(index, lines)), `mr:/${name}`)
      const flags = ['--sequential', '--json', '--reducers', reducers, '--split-size', SPLIT_BYTES]
      const run = await box.ok(['run', JOB, name, '-o', `sequential-${index}`, ...flags])
      return { name, reducers, output: box.parts(`sequential-${index}`), counters: run.json().counters }
    }),
  )
}

/** A job fails only for lack of room, or because it emits late, which may be refused but never overlooked. */
export function checkMayFail(rig, { id, state, error, output }, sinceMs) {
  const isExcused = state === 'failed' && (output.includes('/late-') || rig.isForLackOfRoom(error, sinceMs))
  assert.ok(isExcused, `job ${id}, for ${output}, is ${state}: ${error}`)
  rig.judged.add(id)
}

/** Runs it between any two places, and brings its output here. Gives undefined if it failed in a way that it may. */
export async function runToFolder(rig, random, file, { input, ...options }) {
  const { box, client } = rig
  const [from, to] = [0, 1].map(() => PLACES[random.below(PLACES.length)])
  const name = `out/${options.params.mood}-${random.id()}`
  const pathOf = (place, path) =>
    ({ local: box.path(path), store: `mr:/${path}`, shared: `file://${box.path(path)}` })[place]

  const sinceMs = performance.now()
  const submit = () =>
    client.submit(file, {
      output: pathOf(to, name),
      splitBytes: SPLIT_BYTES,
      priority: random.below(PRIORITIES),
      ...options,
      ...(file.endsWith('.sql')
        ? { params: { ...options.params, input: pathOf(from, input) } }
        : { input: pathOf(from, input) }),
    })
  const id = await rig.unlessBlackout(() => rig.unlessFull(submit))
  if (!id) return undefined
  const what = `${options.params.mood} ${basename(file, '.ts')} ${id}, from ${from} to ${to}`
  const report = await rig.despiteBlackouts(() => client.wait(id, { overwrite: true }))
  if (report.state !== 'succeeded') {
    checkMayFail(rig, report, sinceMs)
    assert.ok(!existsSync(box.path(name)), `${what} failed, and left output`)
    return undefined
  }
  if (to === 'store') await rig.despiteBlackouts(() => client.fs.get(`mr:/${name}`, box.path(name)))
  // Outputs that piled up would fill small disks unasked.
  if (to === 'store' && rig.disks)
    await rig.unlessBlackout(() => client.fs.remove(`mr:/${name}`, { recursive: true }))
  assert.ok(existsSync(box.path(name, '_SUCCESS')), `${what} has no _SUCCESS`)
  return { what, name, report }
}

/** The disk of the peer that ran the job's one bad attempt, if that has begun. */
function diskOfChosen(box, link) {
  if (!lstatSync(link, { throwIfNoEntry: false })) return undefined
  const peer = box.peers.findLast(({ pid }) => String(pid) === readlinkSync(link))
  return peer && dirname(peer.dir)
}

export async function runOneJob(rig, { cases, moods }, random) {
  const { box } = rig
  const [expected, mood] = [cases, moods].map((all) => all[random.below(all.length)])
  const { reducers } = expected
  const chosen = box.path(`chosen-${random.id()}`)
  const excessBytes = String(mood === 'swollen' ? DISK_BYTES : TASK_MEMORY_MB * 2 ** 20)
  const edgesBefore = rig.blackoutEdges
  const spell = mood === 'swollen' && rig.disks.beginSpell(() => diskOfChosen(box, chosen))
  const run = await runToFolder(rig, random, JOB, {
    input: expected.name,
    params: { mood, reducers: String(reducers), chosen, excessBytes },
    reducers,
    // With a shorter time-out, a busy machine ends every attempt.
    ...(mood === 'flaky' && { maxAttempts: 1000, taskTimeoutMs: 4000 }),
    ...(mood === 'greedy' && { backupTasks: false }),
    ...(mood === 'swollen' && { memoryBytes: 2 ** 22 }),
    // Every other job takes its slots, and it would fail if that were ever charged.
    ...(mood === 'patient' && { maxAttempts: 1, priority: -1 }),
  })
  // After a blackout, a job that gave no run may yet be running.
  if (spell && (run || (rig.blackoutEdges === edgesBefore && edgesBefore % 2 === 0))) spell.end()
  if (!run) return
  const { what, name, report } = run
  assert.ok(box.parts(name) === expected.output, `${what} wrote wrong output to ${box.path(name)}`)
  for (const counter of ['lines', 'words'])
    assert.equal(report.counters[counter], expected.counters[counter], `${what} miscounted ${counter}`)
  const versions = Object.entries(report.counters).filter(([counter]) => counter.startsWith('version'))
  assert.deepEqual(
    versions.map(([, parts]) => parts),
    mood === 'fickle' ? [reducers] : [],
    `${what} mixed versions of a map`,
  )
  rmSync(box.path(name), { recursive: true })
  rig.tally.jobs++
}
