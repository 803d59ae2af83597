import { once } from 'node:events'
import { expect, onTestFinished, test, vi } from 'vitest'
import { Shortcut } from '../../../node/client/shortcut.ts'

const fail = (code) => () => Promise.reject(Object.assign(new Error(code), { code }))

/** Each call answers with the name of the peer that got it. */
function peerCalled(name) {
  const answer = async () => name
  const addresses = async () => ({ master: { id: name, address: 'master' } })
  return { peer: { addresses }, jobs: { job: answer }, store: { open: answer, write: answer, read: answer } }
}

async function opened(master) {
  const shortcut = new Shortcut(() => master)
  await shortcut.open({ id: 'master', address: 'master' })
  return () => shortcut.around(peerCalled('usual'))
}

test('calls for the master go straight to it, and blocks do not', async () => {
  const { jobs, store } = (await opened(peerCalled('master')))()
  const answers = await Promise.all([jobs.job(), store.open(), store.write(), store.read()])
  expect(answers).toEqual(['master', 'master', 'usual', 'usual'])
})

test('a master that cannot be reached is not used', async () => {
  const services = await opened({ ...peerCalled('master'), peer: { addresses: fail('UNREACHABLE') } })
  expect(await services().jobs.job()).toBe('usual')
})

test("another cluster's master at the same address is not used", async () => {
  expect(await (await opened(peerCalled('stranger')))().jobs.job()).toBe('usual')
})

test("the master's refusal stands", async () => {
  const services = await opened({ ...peerCalled('master'), jobs: { job: fail('NOT_FOUND') } })
  await expect(services().jobs.job()).rejects.toThrow('NOT_FOUND')
})

test.each([
  ['dead', fail('UNREACHABLE')],
  ['frozen', (_, signal) => once(signal, 'abort').then(() => signal.throwIfAborted())],
])('a %s master is given up for the usual peer', async (_, job) => {
  vi.useFakeTimers()
  onTestFinished(() => vi.useRealTimers())
  const services = await opened({ ...peerCalled('master'), jobs: { job } })
  const answer = services().jobs.job()
  await vi.runAllTimersAsync()
  expect(await answer).toBe('usual')
  expect(await services().store.open()).toBe('usual')
})
