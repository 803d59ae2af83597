// A stream of SQL queries, each compared with the same sums done in memory.

import assert from 'node:assert/strict'
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { ROOT } from '../support/sandbox.ts'
import { runToFolder } from './jobs.ts'

const QUERY = join(ROOT, 'test/chaos/query.sql')

export async function runOneQuery(rig, [{ name: input, reducers }], random) {
  const { box } = rig
  const mood = ['steady', 'fickle'][random.below(2)]
  const run = await runToFolder(rig, random, QUERY, { input, params: { mood }, reducers, format: 'jsonl' })
  if (!run) return
  const { what, name } = run
  assert.deepEqual(box.sortedLines(name), rowsOf(box.read(input)), `${what} wrote wrong output`)
  rmSync(box.path(name), { recursive: true })
  rig.tally.queries++
}

function rowsOf(text) {
  const links = text
    .trimEnd()
    .split('\n')
    .map((line) => line.split(' '))
  const [starts, scores] = [new Map(), new Map()]
  for (const [word] of links) starts.set(word, (starts.get(word) ?? 0) + 1)
  for (const [word, next] of links) scores.set(word, (scores.get(word) ?? 0) + (starts.get(next) ?? 0))
  return [...scores].map(([word, score]) => JSON.stringify({ word, score, drift: 0 })).sort()
}
