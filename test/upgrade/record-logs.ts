// Makes fixtures/logs.br: logs from the simulator of mrpeer 0.1.0 (commit 006d2ce) that between them reach its rare
// rules, each with the state in which that version ended.
//
//   npx tsx test/upgrade/record-logs.ts CHECKOUT

import { resolve } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { copy, writeFixture } from './fixture.ts'

const load = (path) => import(resolve(process.argv[2], path))
const { ReplicatedState } = await load('scheduler/state.ts')
const { simulate } = await load('test/sim/simulate.ts')
const { MapReduce } = await load('test/sim/mapreduce/application.ts')

const stepsOf = (job) => job?.pipeline?.steps ?? []
const wakes = (stage) => (_, before, after) =>
  stepsOf(before).some((step, at) => step.stage === stage && stepsOf(after)[at]?.stage === 'running')

/** Each is asked of an entry, its job before and after it, and the table's verdict. */
const RULES = {
  'a step comes back different': (_, before, after) => after?.pipeline?.era > before?.pipeline?.era,
  'a resting step runs again': wakes('resting'),
  'a dropped step runs again': wakes('dropped'),
  'a checkpoint': (_, __, after) => stepsOf(after).some(({ step }) => step.record?.stored),
  'a turn is passed over': ({ type }, before, after) =>
    type === 'turned' && after && before.pipeline.seen === after.pipeline.seen,
  'a map comes back different': ({ type }, _, __, { reopened }) => type === 'completed' && reopened?.length,
  'a task is given up': ({ type }, before, after) => type === 'failed' && before && !after,
  'output is published in place': ({ type }, before) => type === 'published' && before,
}

/** The commands of the cluster that got furthest, as its first peer to get there applied them. */
function logOf(seed) {
  const applied = new Map()
  simulate(seed, (world) => {
    const application = new MapReduce(world)
    const { oracle } = application
    const check = oracle.applied.bind(oracle)
    oracle.applied = (peer, command) => {
      if (peer.applied === 1) applied.set(peer, [])
      // A peer that was sent a snapshot has skipped some.
      if (applied.get(peer)?.length === peer.applied - 1) applied.get(peer).push(copy(command))
      check(peer, command)
    }
    return application
  })
  return [...applied.values()].sort((a, b) => b.length - a.length)[0] ?? []
}

function replay(commands) {
  const state = new ReplicatedState()
  const rules = new Set()
  let snapshot
  for (const [at, command] of copy(commands).entries()) {
    const id = command.table?.job.split('.')[0]
    const before = id && copy(state.table.job(id))
    const verdict = state.apply(command)
    for (const [rule, isReached] of id ? Object.entries(RULES) : []) {
      if (rules.has(rule) || !isReached(command.table, before, state.table.job(id), verdict)) continue
      rules.add(rule)
      snapshot = { entries: at + 1, state: copy(state.snapshot()) }
    }
  }
  const { namespace, table } = state.snapshot()
  return { rules: [...rules], snapshot, namespace, ended: table.ended }
}

const logs = []
const missing = new Set(Object.keys(RULES))
for (let seed = 1; missing.size > 0; seed++) {
  const commands = logOf(seed)
  const { rules, ...outcome } = replay(commands)
  const news = rules.filter((rule) => missing.delete(rule))
  if (news.length > 0) logs.push({ seed, rules: news, commands, ...outcome })
  if (news.length > 0) console.log(`Seed ${seed}, ${commands.length} entries: ${news.join('; ')}`)
  await setImmediate()
}
writeFixture('logs', logs)
