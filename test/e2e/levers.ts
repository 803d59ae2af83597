import { randomUUID } from 'node:crypto'
import { until } from '../support/sandbox.ts'

/** Options for a peer whose levers can be pulled. */
export function withLevers(box) {
  const preload = new URL('preload/levers.mjs', import.meta.url)
  return { env: { NODE_OPTIONS: `--import=${preload}`, LEVERS: box.path('lever') } }
}

export async function pull(box, peer, lever, argument) {
  const id = randomUUID()
  box.write('lever', JSON.stringify({ id, lever, argument }))
  peer.signal('SIGUSR2')
  const [, answer] = await until(lever, () => new RegExp(`lever ${id}: (.*)\n`).exec(peer.stderr))
  return answer
}
