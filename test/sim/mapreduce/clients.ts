// What users do meanwhile: upload, submit, submit again, cancel, put and remove.

import { inStore } from '../../../scheduler/files/source.ts'
import { spawn } from './calls.ts'
import { SCHEDULE } from './reuse.ts'
import { drawScript } from './script.ts'

const PIPELINE_SHARE = 0.45
const INCREMENTAL_SHARE = 0.4

export function* submitJob(peer, isUrgent = false) {
  const { world, application, calls } = peer
  const { random } = world
  const upTo = (limit) => (random.below(2) ? limit * random.fraction() : 0)
  const id = random.id().slice(0, 10)
  const recipe = {
    maps: random.below(7),
    reduces: random.below(5),
    isDeterministic: world.chance(0.4),
    taskMs: 20 + upTo(1500),
    stallRate: upTo(0.2),
    failureRate: upTo(0.3),
    lossRate: upTo(0.1),
    damageRate: upTo(0.3),
    costlyRate: upTo(1),
    maxAttempts: 2 + random.below(4),
  }
  // A pipeline has many more tasks, and must be as likely to end well and in time.
  if (!isUrgent && world.chance(PIPELINE_SHARE)) {
    const { taskMs, failureRate } = recipe
    Object.assign(recipe, {
      script: drawScript(world),
      maps: 1,
      taskMs: taskMs / 5,
      failureRate: failureRate / 4,
      plannerTroubleRate: upTo(0.6),
      // Only in a small cluster, and while the planner has yet to ask for a step, is its slot likely to be taken.
      isContested: world.hosts.length <= 2 && world.chance(0.5),
    })
  }
  recipe.isIncremental = !recipe.script && world.chance(INCREMENTAL_SHARE)
  const stands = recipe.isIncremental && !isUrgent && world.chance(0.7)
  if (stands) recipe.standsUntilMs = world.timeline.nowMs + 5000 + 20_000 * random.fraction()
  application.recipes.set(id, recipe)

  const owner = yield* openUpload(peer)
  const bundle = yield* peer.store.write(owner, 'code')
  // A file in the store may be removed at any moment, before or after the job has pinned it.
  const input =
    (world.chance(0.5) && random.sample(application.files, 1)[0]) || (yield* peer.store.write(owner, 'input'))
  if (!bundle || !input) return yield* abandon(peer, owner)
  const spec = {
    id,
    owner,
    name: id,
    awaitsSteps: recipe.script !== undefined,
    isPipeline: recipe.script !== undefined,
    bundle: inStore('code', bundle),
    sideFiles: [],
    inputs: [],
    files: Array.from({ length: recipe.maps }, () => inStore('input', input)),
    options: { skipBadRecords: 0, params: [], isIncremental: recipe.isIncremental },
    output: { kind: ['store', 'fetch', 'folder'][random.below(3)], path: `/out-${id}`, overwrite: false },
    backupTasks: world.chance(0.8),
    maxAttempts: recipe.maxAttempts,
    priority: isUrgent ? 3 : random.below(3),
  }
  const event = stands ? asStanding(spec, input, world) : { type: 'submitted', spec }
  for (let times = 1 + random.below(2); times > 0; times--) {
    const { refusal } = yield* calls.master('table', { job: id, event })
    if (refusal) return yield* abandon(peer, owner)
    application.oracle.accepted(peer, id)
    if (recipe.isContested && times === 1) for (let left = 2; left > 0; left--) spawn(submitJob(peer, true))
    yield calls.sleep(upTo(5000))
  }
  if (world.chance(0.1)) yield* calls.master('table', { job: id, event: { type: 'cancelled' } })
  return yield* abandon(peer, owner)
}

function asStanding({ files: _, output, ...spec }, input, world) {
  const sources = [inStore('input', input), '/files']
  const schedule = world.chance(0.5) ? SCHEDULE : undefined
  return {
    type: 'submitted-standing',
    spec: { ...spec, output: { ...output, kind: 'folder' }, sources, schedule, watched: [] },
  }
}

export function* putFile(peer) {
  const { world, application, calls } = peer
  const path = `/files/${world.random.below(3)}`
  const owner = yield* openUpload(peer)
  const file = yield* peer.store.write(owner, 'input')
  if (!file) return yield* abandon(peer, owner)
  const request = world.random.id()
  yield* calls.master('namespace', {
    type: 'put',
    request,
    owner,
    path,
    files: [['', file]],
    overwrite: true,
  })
  application.files.push(file)
  if (world.chance(0.5)) return undefined
  yield calls.sleep(4000 * world.random.fraction())
  return yield* calls.master('namespace', {
    type: 'remove',
    request: world.random.id(),
    path,
    recursive: false,
  })
}

function* openUpload({ calls, world }) {
  return (yield* calls.master('namespace', {
    type: 'open',
    request: world.random.id(),
  })).value
}

function abandon({ calls }, owner) {
  return calls.master('namespace', { type: 'abandon', owner })
}
