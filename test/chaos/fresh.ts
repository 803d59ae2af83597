// A watch and an incremental schedule over files that keep changing. The watch must come to show each state of them.

import assert from 'node:assert/strict'
import { readdirSync, rmSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { blockLength } from '../../storage/blocks/block-file.ts'
import { ignoring } from '../../storage/errors.ts'
import { isBlockId } from '../../storage/files.ts'
import { countWords, makeText } from '../support/words.ts'
import { checkMayFail } from './jobs.ts'

const FILES = 6
const PERIOD_MS = 10_000
const INPUT = 'mr:/fresh/in'

export class Fresh {
  texts = new Map()
  /** The time of each of the schedule's runs, by its number. The cluster lists only the latest. */
  times = new Map()

  constructor(rig, random) {
    Object.assign(this, { rig, random })
  }

  async start() {
    const { client } = this.rig
    for (let file = 0; file < FILES; file++) await this.put(file)
    const options = { input: INPUT, reducers: 2, incremental: true }
    const before = this.blockFiles()
    this.watch = await client.submit('wordcount', { ...options, output: 'mr:/fresh/watched', watch: true })
    this.codeBlock = await this.keptBlockSince(before)
    const schedule = `*/${PERIOD_MS / 1000} * * * * *`
    this.schedule = await client.submit('wordcount', { ...options, output: 'mr:/fresh/timed', schedule })
  }

  async step() {
    const { rig } = this
    const sinceMs = performance.now()
    if (!(await rig.despiteBlackouts(() => rig.unlessFull(() => this.put(this.random.below(FILES)), false))))
      return
    const expected = countWords(this.texts.values()).join()
    while ((await this.shown()) !== expected) {
      const { error, waitingFor } = await rig.despiteBlackouts(() => rig.client.job(this.watch))
      if (rig.isOver || ((error ?? waitingFor) && rig.isForLackOfRoom(error ?? waitingFor, sinceMs))) return
      await sleep(200)
    }
    rig.tally.watchedChanges++
    await this.checkRuns()
    await sleep(1000)
  }

  async stop() {
    const { client, judged } = this.rig
    for (const id of [this.watch, this.schedule]) await client.cancel(id)
    await this.checkRuns()
    for (const { id, run, standing } of await client.jobs()) if (run || standing) judged.add(id)
  }

  /** By block, the path of one of its copies. */
  blockFiles() {
    const { box } = this.rig
    const filesOf = ({ dir }) =>
      readdirSync(box.path(dir, 'blocks'))
        .filter(isBlockId)
        .map((block) => [block, box.path(dir, 'blocks', block)])
    return new Map(box.livePeers.flatMap(filesOf))
  }

  /** The watch uploads only its code, which the store keeps. Its first run may have written blocks since. */
  async keptBlockSince(before) {
    const { keptUploadBytes } = await this.rig.client.status()
    const kept = []
    for (const [block, path] of this.blockFiles()) {
      if (!before.has(block) && (await blockLength(path).catch(ignoring('ENOENT'))) === keptUploadBytes)
        kept.push(block)
    }
    assert.equal(kept.length, 1, 'the code of the watch is not one block')
    return kept[0]
  }

  async put(file) {
    const { box, client } = this.rig
    const text = makeText(this.random.below(1000), 200)
    await client.fs.put(box.write('fresh/put', text), `${INPUT}/${file}`, { overwrite: true })
    this.texts.set(file, text)
    return true
  }

  /** A version that is replaced while it is fetched may be collected before the fetch ends. */
  async shown() {
    const { box, client } = this.rig
    rmSync(box.path('fresh/out'), { recursive: true, force: true })
    const fetching = client.fs.get('mr:/fresh/watched', box.path('fresh/out'))
    return fetching.then(
      () => box.sortedLines('fresh/out').join(),
      () => '',
    )
  }

  async checkRuns() {
    const { rig, times } = this
    const jobs = await rig.despiteBlackouts(() => rig.client.jobs())
    for (const id of [this.watch, this.schedule]) {
      const runs = jobs.filter(({ run }) => run?.of === id)
      assert.ok(runs.filter(({ endedAt }) => endedAt === undefined).length <= 1, `two runs of ${id} overlap`)
      for (const report of runs) {
        if (report.state === 'failed' && !rig.judged.has(report.id)) checkMayFail(rig, report, 0)
        if (id === this.schedule) times.set(report.run.number, report.run.time)
        rig.tally.mostTasksReused = Math.max(
          rig.tally.mostTasksReused,
          report.counters['mrpeer.tasks.reused'] ?? 0,
        )
      }
    }
    const starts = new Set([...times].map(([number, time]) => time - number * PERIOD_MS))
    assert.ok(starts.size <= 1, 'the schedule has repeated a time, or left one out')
  }
}
