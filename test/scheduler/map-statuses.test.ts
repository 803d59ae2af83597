import { expect, it } from 'vitest'
import { MapStatusSender, WINDOW_BYTES } from '../../scheduler/master/map-statuses.ts'

/** Workers that each have a reduce that lacks a batch of half the window. */
function senderTo(count) {
  const step = { job: { spec: { id: 'job' } }, step: { number: 1 } }
  const sender = new MapStatusSender({ jobOf: () => ({ steps: new Map([[1, step]]) }) })
  sender.releases.set(step, { count: 1, after: () => [{ packed: { length: WINDOW_BYTES / 2 } }] })
  const attempts = new Map([['reduce', { state: { fetching: true }, task: { step: 1 } }]])
  return { sender, workers: Array.from({ length: count }, (_, id) => ({ id, attempts })) }
}

it('sends map statuses to the workers that wait, in turn, as others answer or die', () => {
  const { sender, workers } = senderTo(4)
  const sendNext = (serial) => {
    const served = []
    for (const worker of sender.admitted())
      if (sender.batchesFor(worker, serial).length > 0) served.push(worker.id)
    return served
  }
  expect(workers.map((worker) => sender.batchesFor(worker, 5).length)).toEqual([1, 1, 0, 0])

  sender.noteReport(workers[0], { mapStatuses: [], obeyed: 4 })
  expect(sendNext(6)).toEqual([])
  sender.noteReport(workers[0], { mapStatuses: [], obeyed: 5 })
  expect(sendNext(7)).toEqual([2])
  sender.forget(workers[1])
  expect(sendNext(8)).toEqual([3])
})
