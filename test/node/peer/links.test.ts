import { EventEmitter } from 'node:events'
import { expect, test } from 'vitest'
import { Links } from '../../../node/peer/links.ts'
import { collectGarbage } from '../../support/garbage.ts'

test('calls to the master leave nothing behind, though garbage is collected while they wait', async () => {
  const cluster = Object.assign(new EventEmitter(), { id: 'a', master: { id: 'a' } })
  const links = new Links(undefined, cluster)
  const signals = []
  const answer = new EventEmitter()
  const call = (_, signal) => {
    signals.push(new WeakRef(signal))
    return new Promise((resolve) => answer.once('given', resolve))
  }
  const calls = Array.from({ length: 5 }, () => links.askMaster('service')(call))
  await collectGarbage()
  answer.emit('given')
  await Promise.all(calls)
  await collectGarbage()
  expect(signals.map((signal) => signal.deref())).toEqual(Array(5).fill(undefined))
})
