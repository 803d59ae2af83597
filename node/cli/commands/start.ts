import { once } from 'node:events'
import { MrpeerError } from '../../errors.ts'
import type { PeerOptions } from '../../peer/lives.ts'
import { startPeer } from '../../peer/start.ts'
import { interruptible } from '../exit.ts'

export async function start({ join = [], ...settings }: Partial<PeerOptions>): Promise<void> {
  if (typeof settings.discover === 'number' && join.length > 0) {
    throw new MrpeerError(
      'USAGE',
      '--discover N and --join are two ways to found a cluster: leave out --join, or the number',
    )
  }
  if (typeof settings.discover === 'number' && settings.guest)
    throw new MrpeerError('USAGE', 'A guest founds no cluster: leave out the number after --discover')
  const peer = await interruptible(async (signal) => {
    const interrupted = once(signal, 'abort').then(() => undefined)
    // A peer that has yet to start has nothing to hand over.
    const started = await Promise.race([startPeer({ ...settings, join }), interrupted])
    await Promise.race([started?.ended, interrupted])
    return started
  })
  await peer?.stop()
}
