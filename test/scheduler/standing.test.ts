import { expect, it } from 'vitest'
import { inStore } from '../../scheduler/files/source.ts'
import { specOfRun } from '../../scheduler/standing/runs.ts'
import { ReplicatedState } from '../../scheduler/state.ts'
import { unwrap } from '../../storage/index.ts'
import { JOB, specOf } from './rig.ts'

it('keeps a run due if its input was replaced on its way to the log', () => {
  const { table, namespace } = new ReplicatedState()
  const upload = (request) => {
    const owner = unwrap(namespace.apply({ type: 'open', request, era: '0' }))
    return {
      owner,
      file: inStore('in', { size: 1, extents: [{ block: `${owner}-0`, offset: 0, length: 1 }] }),
    }
  }
  const [replaced, present] = [upload('old'), upload('new')]
  namespace.close(String(replaced.owner))
  const spec = {
    ...specOf(namespace),
    sources: [],
    watched: [],
    schedule: { cron: '* * * * *', timeZone: 'UTC' },
  }
  table.apply({ type: 'submitted-standing', job: JOB, spec, atMs: 0 })
  const begin = ({ file }) => {
    const run = specOfRun(table.standing.get(JOB), [file], { time: 60_000 })
    return table.apply({ type: 'run', job: run.id, spec: run, era: '0', atMs: 60_000 })
  }

  expect(begin(replaced).refusal?.code).toBe('NOT_FOUND')
  expect(begin(present).refusal).toBeUndefined()
  expect([...table.running()].map((job) => job.spec.run.number)).toEqual([1])
})
