// A stream of looping pipelines, each compared with the same sums done in memory.

import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../support/sandbox.ts'
import { runToFolder } from './jobs.ts'

const PIPELINE = join(ROOT, 'test/chaos/pipeline.ts')
const ROUNDS = 9

export async function runOnePipeline(rig, [{ name: input, reducers }], random) {
  const { box } = rig
  const mood = ['steady', 'fickle'][random.below(2)]
  const run = await runToFolder(rig, random, PIPELINE, {
    input,
    params: { mood, rounds: String(ROUNDS) },
    reducers,
  })
  if (!run) return
  const { what, name, report } = run
  assert.deepEqual(box.sortedLines(name), scoresOf(box.read(input)), `${what} wrote wrong output`)
  assert.deepEqual(JSON.parse(report.pipeline.returned), { drift: 0 }, `${what} mixed versions of a step`)
  rmSync(box.path(name), { recursive: true })
  rig.tally.pipelines++
}

function scoresOf(text) {
  const links = text
    .trimEnd()
    .split('\n')
    .map((line) => line.split(' '))
  let scores = new Map(links.map(([word]) => [word, 1]))
  for (let round = 0; round < ROUNDS; round++) {
    const total = [...scores.values()].reduce((sum, score) => sum + score)
    const sums = new Map()
    for (const [word, next] of links)
      if (scores.has(word)) sums.set(next, (sums.get(next) ?? 0) + ((scores.get(word) + total) % 1009))
    scores = sums
  }
  return [...scores].map(([word, score]) => `${word}\t${score}`).sort()
}
