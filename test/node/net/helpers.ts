import { fork } from 'node:child_process'
import { once } from 'node:events'
import { onTestFinished } from 'vitest'
import { Network } from '../../../node/net/index.ts'
import { KEY, sampleService } from './fixtures.ts'

/** Concurrent tests pass their own `onTestFinished`. */
export async function startClient(options = {}, onFinished = onTestFinished) {
  const network = await Network.start({ key: KEY, ...options })
  onFinished(() => network.stop())
  return network
}

export async function startPeer(options = {}, onFinished = onTestFinished) {
  const network = await startClient({ listen: '127.0.0.1:0', ...options }, onFinished)
  network.serve('sample', sampleService)
  return network
}

export async function startChild(onFinished) {
  const child = fork(new URL('child.ts', import.meta.url), { execArgv: ['--import', 'tsx'] })
  onFinished(() => void child.kill('SIGKILL'))
  const [address] = await once(child, 'message')
  return { child, address }
}
