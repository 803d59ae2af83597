// What holds of a job in the table after every entry. The simulator and the tests check it; a real peer does not.

import assert from 'node:assert'
import { findStep, isMissed, type Job, liveSteps, stepAt } from './job.ts'
import { STEP_PHASES } from './names.ts'
import { addStamp, isComplete, lastPhase, type Step, stampOf } from './step.ts'

export function validateJob(job: Job): void {
  const steps = liveSteps(job)
  const running = steps.filter(({ state }) => state === 'running').map(({ number }) => number)
  assert(haveSameItems(job.running, running), 'the list of running steps is wrong')
  assert.equal(Object.keys(job.numbers).length, steps.length, 'a discarded step can still be found')
  if (job.isPublishing)
    assert(job.planner.status === 'done' && running.length === 0, 'it publishes too early')

  for (const step of steps) {
    const name = `step ${step.number} of job ${job.spec.id}`
    assert.equal(findStep(job, step.plan.id), step, `${name} cannot be found`)
    validateTasks(step, name)
    if (step.state === 'running') assert(!isComplete(step), `${name} is complete, and still runs`)
    for (const parent of step.parents.map((number) => stepAt(job, number))) {
      assert(parent.state !== 'discarded', `${name} reads a discarded step`)
      if (step.state === 'running' && parent.state === 'finished')
        assert(!isMissed(parent, step), `${name} needs a part that no one is making`)
    }
  }
}

function validateTasks(step: Step, name: string): void {
  for (const phase of STEP_PHASES) {
    const done = step.tasks[phase].filter(({ status }) => status === 'done')
    assert.equal(step.done[phase], done.length, `${name} miscounts its ${phase} tasks`)
    for (const { status, winner } of step.tasks[phase]) {
      if (status === 'pending') {
        assert(step.state === 'running', `${name} is finished with a task pending`)
        continue
      }
      assert(winner, `a task of ${name} is ${status} with no winner`)
      const { output, mapVersion } = winner
      const isWithinReach = !output || output.holders.length > 0 || output.checkpoint !== undefined
      assert.equal(status === 'done', isWithinReach, `a task of ${name} is wrongly ${status}`)
      const peers = output?.holders.map(({ peer }) => peer) ?? []
      assert.equal(new Set(peers).size, peers.length, `an output of ${name} has one holder twice`)
      if (phase === 'reduce')
        assert.equal(mapVersion, step.mapVersion, `${name} counts a reduce of other maps`)
    }
  }
  if (lastPhase(step) === 'map') return
  const stamps = step.tasks.map.map(({ winner }, map) =>
    winner?.output ? stampOf(map, winner.output.digest) : 0,
  )
  assert.equal(step.mapVersion, stamps.reduce(addStamp, 0), `${name} has the wrong version of its maps`)
}

export function haveSameItems<Item>(a: readonly Item[], b: readonly Item[]): boolean {
  return a.length === b.length && a.every((item) => b.includes(item)) && b.every((item) => a.includes(item))
}
