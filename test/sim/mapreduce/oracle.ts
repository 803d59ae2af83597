// What must hold of the task table and the store, checked at each entry applied and each block deleted.

import assert from 'node:assert'
import { crc32 } from 'node:zlib'
import { winnersOf } from '../../../scheduler/table/job.ts'
import { COPIES } from '../../../storage/blocks/placement.ts'

const COMPARE_EVERY = 16

export class Oracle {
  /** What was really written to each block, and by each attempt that writes to a folder. */
  contents = new Map()
  /** How many copies of each block went with wiped folders. */
  wiped = new Map()
  failures = new Map()
  /** By cluster, since a takeover may roll the log back. */
  books = new Map()
  outcomes = { succeeded: 0, failed: 0, cancelled: 0 }

  constructor(application) {
    this.application = application
  }

  bookOf({ participant: { clusterId } }) {
    if (!this.books.has(clusterId)) {
      const sets = { referenced: new Set(), collected: new Set(), accepted: new Set(), ended: new Set() }
      this.books.set(clusterId, { applied: 0, hashes: new Map(), published: new Map(), ...sets })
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

    const id = command.table?.job
    const job = id && table.job(id)
    if (job) this.checkRunning(book, job, namespace)
    else if (id && table.summary(id) && !book.ended.has(id))
      this.checkEnded(book, table.summary(id), namespace)
  }

  checkRunning(book, job, namespace) {
    const { id, bundle, files } = job.spec
    assert(!book.ended.has(id), `job ${id} runs again after its end`)
    for (const [phase, tasks] of Object.entries(job.tasks)) {
      assert.equal(
        job.done[phase],
        tasks.filter(({ done }) => done).length,
        `job ${id} miscounts its ${phase} tasks`,
      )
    }
    for (const [index, { trouble }] of job.tasks.map.entries()) {
      const failures = this.failures.get(`${id} map ${index}`) ?? 0
      assert((trouble?.failures ?? 0) <= failures, `a failure of job ${id} was charged twice`)
    }
    const products = winnersOf(job).flatMap((winner) => winner.files.flatMap(([, file]) => file ?? []))
    for (const { extents } of [bundle.stored, ...files.map(({ stored }) => stored), ...products]) {
      assert(namespace.isReferenced(extents[0].block), `job ${id} needs a block that nothing refers to`)
    }
  }

  checkEnded(book, summary, namespace) {
    const { id, state, output, error } = summary
    const { maps, reduces, maxAttempts } = this.application.recipes.get(id)
    book.ended.add(id)
    this.outcomes[state]++
    const published = namespace.files(output.path)
    // After a takeover, the new cluster applies entries for jobs that its parent has published.
    const isInherited = this.books.size > 1 && !published.ok && !book.published.has(id)
    if (state === 'succeeded' && isInherited) return
    if (state !== 'succeeded') {
      assert(!published.ok && !book.published.has(id), `job ${id} was ${state}, but has output`)
      const task = /^Gave up on (planning|\w+ \d+)/.exec(error)?.[1]
      if (task)
        assert(this.failures.get(`${id} ${task}`) >= maxAttempts, `a failure of job ${id} was charged twice`)
      else
        assert(
          state === 'cancelled' || /was lost \d+ times|^No peer can run/.test(error),
          `job ${id} failed: ${error}`,
        )
      return
    }

    const parts = (book.published.get(id) ?? blocksOfParts(published.value)).map((name) =>
      this.contents.get(name),
    )
    assert.equal(parts.length, reduces || maps, `job ${id} has the wrong number of parts`)
    const versions = reduces === 0 ? parts.flat() : parts[0]
    assert.equal(versions.length, maps, `job ${id} did not read every map once`)
    if (reduces > 0)
      for (const part of parts) assert.deepEqual(part, versions, `job ${id} mixes versions of a map`)
    const counters = { maps: 0, reduces: 0, versions: 0, ...Object.fromEntries(summary.counters) }
    const expected = { maps, reduces, versions: versions.reduce((sum, version) => sum + version, 0) }
    assert.deepEqual(counters, expected, `the counters of job ${id} are not those of its output`)
  }

  publishing(peer, job) {
    const { published } = this.bookOf(peer)
    const winners = winnersOf(job).flatMap(({ attempt, files }) => (files.length > 0 ? [attempt] : []))
    assert.deepEqual(published.get(job.spec.id) ?? winners, winners, 'two masters publish different winners')
    published.set(job.spec.id, winners)
  }

  accepted(peer, id) {
    this.bookOf(peer).accepted.add(id)
  }

  failed({ program, task }) {
    const key = `${program.id} ${task.phase === 'plan' ? 'planning' : `${task.phase} ${task.index}`}`
    this.failures.set(key, (this.failures.get(key) ?? 0) + 1)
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

function blocksOfParts(files) {
  assert(
    files.some(([name]) => name === '_SUCCESS'),
    'output without _SUCCESS',
  )
  return files.flatMap(([, { extents }]) => extents.map(({ block }) => block))
}
