import { once } from 'node:events'
import { startPeer } from '../../peer/peer.ts'
import { interruptible } from '../exit.ts'

interface StartFlags {
  listen?: string
  advertise?: string
  join?: string[]
  dir?: string
  slots?: number
  zone?: string
  http?: string
}

export async function start({ join = [], ...settings }: StartFlags): Promise<void> {
  const peer = await interruptible(async (signal) => {
    const interrupted = once(signal, 'abort').then(() => undefined)
    // A peer that has yet to start has nothing to hand over.
    const started = await Promise.race([startPeer({ ...settings, join }), interrupted])
    await Promise.race([started?.ended, interrupted])
    return started
  })
  await peer?.stop()
}
