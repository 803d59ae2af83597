import { expect, it, onTestFinished, vi } from 'vitest'
import { TaskPool } from '../../jobs/index.ts'
import { Execution } from '../../scheduler/worker/execution.ts'
import { Driver, quietHost, Workspace } from '../jobs/harness.ts'

it("a task's time leaves out its wait for a slot and a process", async () => {
  const now = vi.spyOn(performance, 'now').mockReturnValue(0)
  onTestFinished(() => now.mockRestore())
  const run = async (_task, host) => {
    now.mockReturnValue(700)
    host.onStart()
    now.mockReturnValue(720)
  }
  const assignment = {
    attempt: 'a',
    task: {},
    work: { phase: 'reduce' },
    program: { output: { kind: 'store' } },
  }
  const controls = { signal: new AbortController().signal }
  const execution = new Execution(assignment, { attemptDir: () => 'unused' }, { runner: { run } }, controls)
  await execution.runTask({ kind: 'reduce' })
  expect(execution.makeMs).toBe(20)
})

it('the pool says that a task has started only when it has its slot', async () => {
  const space = new Workspace()
  const pool = new TaskPool({ slots: 1, entryPath: await space.taskEntry() })
  onTestFinished(() => pool.close().then(() => space.remove()))
  const driver = new Driver(pool, space, await space.job('map() {}'), [space.write('in', 'a\n')], {})
  const plan = { splits: [{ pieces: [{ file: 0, start: 0, end: 2 }] }], reducers: 0, boundaries: [] }
  const events = []
  const run = async (name) => {
    await pool.run(driver.mapTask(plan), quietHost({ onStart: () => events.push(`${name} starts`) }))
    events.push(`${name} ends`)
  }
  await Promise.all(['first', 'second'].map(run))
  expect(events).toEqual(['first starts', 'first ends', 'second starts', 'second ends'])
})
