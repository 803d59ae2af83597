// What must hold of the task table and the store, checked at each entry applied and each block deleted.

import assert from 'node:assert'
import { crc32 } from 'node:zlib'
import { pinnedBy } from '../../../scheduler/files/source.ts'
import { outputShares } from '../../../scheduler/table/job.ts'
import { taskName } from '../../../scheduler/table/names.ts'
import { COPIES } from '../../../storage/blocks/placement.ts'
import { filesKeptBy, PipelineOracle } from './pipeline-oracle.ts'
import { checkFresh, checkRuns } from './reuse.ts'

const COMPARE_EVERY = 16
const RARE_EVENTS = [
  'pipelinesSucceeded',
  'plannersAdopted',
  'plannersPreempted',
  'plannersFailed',
  'plannersLost',
  'resultsReused',
  'orphans',
  'evictions',
  'remade',
  'epochs',
  'readersDiscarded',
  'checkpointsRead',
  'copiesMade',
  'copiesFailed',
  'copiesRead',
  'outputsHandedOver',
  'valuesRead',
  'mapsReused',
  'reducesReused',
  'lookupsMissed',
  'watchedRuns',
  'scheduledRuns',
]

export class Oracle {
  /** What was really written to each block, and by each attempt that writes to a folder. */
  contents = new Map()
  /** How many copies of each block went with wiped folders. */
  wiped = new Map()
  /** Each copy of a task output that was really made, as its attempt and its holder's run. */
  copies = new Set()
  failures = new Map()
  /** By cluster, since a takeover may roll the log back. */
  books = new Map()
  outcomes = { succeeded: 0, failed: 0, cancelled: 0 }
  tally = Object.fromEntries(RARE_EVENTS.map((event) => [event, 0]))
  pipelines = new PipelineOracle(this.tally)

  constructor(application) {
    this.application = application
  }

  bookOf({ participant: { clusterId } }) {
    if (!this.books.has(clusterId)) {
      const sets = { referenced: new Set(), collected: new Set(), accepted: new Set(), ended: new Set() }
      this.books.set(clusterId, {
        applied: 0,
        hashes: new Map(),
        published: new Map(),
        latest: new Map(),
        runs: new Map(),
        inputs: new Map(),
        ...sets,
      })
    }
    return this.books.get(clusterId)
  }

  applied(peer, command) {
    const book = this.bookOf(peer)
    const { table, namespace } = peer.state
    if (peer.applied % COMPARE_EVERY === 0) {
      const hash = crc32(JSON.stringify(peer.state.snapshot()))
      assert.equal(
        book.hashes.get(peer.applied) ?? hash,
        hash,
        `two peers differ after command ${peer.applied}`,
      )
      book.hashes.set(peer.applied, hash)
    }
    if (peer.applied <= book.applied) return
    book.applied = peer.applied
    book.referenced = new Set(namespace.referencedBlocks())
    for (const block of book.referenced)
      assert(!book.collected.has(block), `${block} is referenced, but was collected`)

    for (const { attempt, holder } of command.jobs?.copies ?? [])
      assert(this.copies.has(`${attempt} ${holder.run}`), `the log has a holder that never had ${attempt}`)

    checkRuns(book, table, this.tally)
    const id = command.jobs?.job
    const job = id && table.job(id)
    if (job) this.checkRunning(book, job, namespace)
    else if (id && table.summary(id)?.endedAt !== undefined && !book.ended.has(id))
      this.checkEnded(book, table.summary(id), namespace)
  }

  checkRunning(book, job, namespace) {
    const { id, bundle, files } = job.spec
    assert(!book.ended.has(id), `job ${id} runs again after its end`)
    if (job.spec.awaitsSteps) book.latest.set(id, this.pipelines.checkRunning(job, book.latest.get(id)))
    this.checkCharges(job)
    book.inputs.set(id, files)
    const products = outputShares(job).flatMap((share) => share.files.flatMap(({ stored }) => stored ?? []))
    for (const { extents } of [...pinnedBy([bundle, ...files]), ...products, ...filesKeptBy(job)]) {
      assert(namespace.isReferenced(extents[0].block), `job ${id} needs a block that nothing refers to`)
    }
  }

  checkCharges({ spec: { id }, planner, steps }) {
    const check = ({ trouble }, step, phase, index) => {
      if (!trouble?.failures) return
      const { count } = this.failuresOf(id, step, taskName({ phase, index }))
      assert(trouble.failures <= count, `a failure of job ${id} was charged twice`)
    }
    check(planner, 0, 'plan', 0)
    for (const { number, tasks } of steps)
      for (const [index, task] of tasks.map.entries()) check(task, number, 'map', index)
  }

  checkEnded(book, summary, namespace) {
    const { id, state, output, error } = summary
    const recipe = this.application.recipes.get(id)
    book.ended.add(id)
    this.outcomes[state]++
    for (const { extents } of book.latest.get(id)?.files ?? [])
      assert(!namespace.isReferenced(extents[0].block), `a checkpoint or a value outlives pipeline ${id}`)
    const published = namespace.files(output.path)
    // After a takeover, the new cluster applies entries for jobs that its parent has published.
    const isInherited = this.books.size > 1 && !published.ok && !book.published.has(id)
    if (state === 'succeeded' && isInherited) return
    if (state !== 'succeeded') {
      assert(!published.ok && !book.published.has(id), `job ${id} was ${state}, but has output`)
      if (state === 'failed') this.checkError(id, error, recipe)
      return
    }

    const parts = (book.published.get(id) ?? blocksOfParts(published.value)).map((name) =>
      this.contents.get(name),
    )
    if (recipe.isIncremental && recipe.isDeterministic && book.inputs.has(id))
      checkFresh(id, book.inputs.get(id), recipe.reduces === 0 ? parts.flat() : parts[0])
    const expected = recipe.script
      ? this.pipelines.checkOutput(summary, parts)
      : checkOutput(id, parts, recipe)
    const counters = { maps: 0, reduces: 0, versions: 0, ...Object.fromEntries(summary.counters) }
    assert.deepEqual(counters, expected, `the counters of job ${id} are not those of its output`)
  }

  checkError(id, error, { maxAttempts, script }) {
    if (script?.ficklePercent > 0 && error.includes('had to be done over')) return undefined
    const [, step, task] = /^(?:Step (\d+) \(\w+\): )?Gave up on (planning|\w+ \d+)/.exec(error) ?? []
    if (!task)
      return assert.match(
        error,
        /was lost \d+ times|No peer can run|removed from the store/,
        `job ${id} failed: ${error}`,
      )
    const { count } = this.failuresOf(id, task === 'planning' ? 0 : (step ?? 1), task)
    return assert(count >= maxAttempts, `a failure of job ${id} was charged twice`)
  }

  publishing(peer, id, shares) {
    const { published } = this.bookOf(peer)
    const winners = shares.map(({ attempt }) => attempt)
    assert.deepEqual(published.get(id) ?? winners, winners, 'two masters publish different winners')
    published.set(id, winners)
  }

  accepted(peer, id) {
    this.bookOf(peer).accepted.add(id)
  }

  failed({ job, task }) {
    this.failuresOf(job, task.step, taskName(task)).count++
  }

  failuresOf(job, step, task) {
    const key = `${job} ${step} ${task}`
    if (!this.failures.has(key)) this.failures.set(key, { count: 0 })
    return this.failures.get(key)
  }

  collected(peer, block) {
    const book = this.bookOf(peer)
    assert(!book.referenced.has(block), `${block} was collected while it is referenced`)
    book.collected.add(block)
  }

  trimmed(peer, block) {
    const copies = this.application.copiesOf(block) + (this.wiped.get(block) ?? 0)
    // Two clusters that share peers after a takeover number their trims apart.
    if (this.books.size > 1 || !this.bookOf(peer).referenced.has(block)) return
    assert(copies >= COPIES, `${block} was trimmed to ${copies} copies`)
  }
}

/** Gives the counters of the versions that the output comes from. */
function checkOutput(id, parts, { maps, reduces }) {
  assert.equal(parts.length, reduces || maps, `job ${id} has the wrong number of parts`)
  const versions = reduces === 0 ? parts.flat() : parts[0]
  assert.equal(versions.length, maps, `job ${id} did not read every map once`)
  if (reduces > 0)
    for (const part of parts) assert.deepEqual(part, versions, `job ${id} mixes versions of a map`)
  return { maps, reduces, versions: versions.reduce((sum, version) => sum + version, 0) }
}

function blocksOfParts(files) {
  assert(
    files.some(([name]) => name === '_SUCCESS'),
    'output without _SUCCESS',
  )
  return files.flatMap(([, { extents }]) => extents.map(({ block }) => block))
}
