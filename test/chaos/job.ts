// A word count that can be told to misbehave in ways that must not change its output.

import { spawn } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { symlinkSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { crc32, gzip } from 'node:zlib'
import { defineJob } from 'mrpeer'

/** Spoils its process for any other job's word count, and leaves a child behind. */
function misbehave() {
  const { split } = String.prototype
  String.prototype.split = function (separator, limit) {
    return separator === ' ' ? ['spoilt'] : split.call(this, separator, limit)
  }
  spawn('sleep', ['100000'], { stdio: 'ignore' }).unref()
}

/** True for one attempt of the whole job. The link that it leaves gives its peer's pid. */
function isChosen(link) {
  try {
    symlinkSync(String(process.ppid), link)
    return true
  } catch (error) {
    if (error.code !== 'EEXIST') throw error
    return false
  }
}

/** Holds more than a task may, and never goes on: the job hangs unless this attempt is ended. */
async function eatMemory(bytes) {
  globalThis.eaten = Buffer.alloc(bytes, 1)
  await sleep(2 ** 30)
}

/** Emits more than its peer's disk holds. If any of it reached a reduce, the output would be wrong. */
function fillScratch(bytes, ctx) {
  const ballast = randomBytes(2 ** 16)
  for (let emitted = 0; emitted < bytes; emitted += ballast.length) ctx.emit('%0', ballast)
}

export default defineJob({
  async setup(ctx) {
    const { mood, reducers, chosen, excessBytes } = ctx.params
    if (mood === undefined) return
    await sleep(Math.random() * (mood === 'patient' ? 2500 : 300))
    if (mood === 'fickle' && ctx.phase === 'map') {
      for (let part = 0; part < Number(reducers); part++) ctx.emit(`#${part}`, ctx.attempt)
    }
    if (mood === 'rogue') misbehave()
    if (mood === 'greedy' && isChosen(chosen)) await eatMemory(Number(excessBytes))
    if (mood === 'swollen' && ctx.phase === 'map' && isChosen(chosen)) fillScratch(Number(excessBytes), ctx)
    if (mood === 'flaky') {
      if (Math.random() < 1 / 3) process.exit(1)
      if (Math.random() < 1 / 8) await sleep(2 ** 30)
    }
  },
  map(line, ctx) {
    ctx.count('lines')
    const words = ctx.params.mood === 'rogue' ? line.split(/ /) : line.split(' ')
    const emitAll = () => {
      for (const word of words) ctx.emit(word, 1)
    }
    // Nothing awaits the callback.
    if (ctx.params.mood === 'late' && crc32(line) % 100 === 0) gzip(line, emitAll)
    else emitAll()
  },
  partition: (key, count) => Number(key.slice(1)) % count,
  reduce(key, values, ctx) {
    // Reduces that read the same attempt of every map add to the same counter.
    if (key.startsWith('#')) return ctx.count(`version ${crc32([...values].sort().join())}`)
    ctx.count('words')
    ctx.emit(key, [...values].length)
  },
})
