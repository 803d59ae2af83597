import type { Logger } from 'pino'
import type { Life, NextLife, PeerOptions } from './lives.ts'
import { createLog } from './log.ts'

export interface Peer {
  /** Hands over its task outputs and the lease, and shuts down. Started on the same folder, the peer rejoins. */
  stop(): Promise<void>
  /** Resolves after `stop` or `mrpeer leave`, and rejects on a fault that the peer cannot outlive. */
  ended: Promise<void>
}

/** Runs one life after another, until the peer stops. */
export async function startPeer(options: PeerOptions): Promise<Peer> {
  const log = createLog(options.logFile)
  let life = begin(options, log)
  let isStopping = false
  await life

  async function live(): Promise<void> {
    for (let next = await (await life).ended; next && !isStopping; next = await (await life).ended) {
      if (next.as === 'member') log.info('This peer can be dialled now, and joins as a member')
      life = begin(options, log, next)
    }
    log.info('Stopped')
  }
  const ended = live()
  // A fault may end it before the caller has begun to wait.
  ended.catch(() => {})
  return {
    ended,
    async stop() {
      isStopping = true
      await (await life).stop()
      await ended
    },
  }
}

/** Each is loaded only if it is needed, since a guest that starts sooner does more. */
async function begin(options: PeerOptions, log: Logger, next?: NextLife): Promise<Life> {
  if (options.guest || next?.as === 'guest') {
    const { startGuest } = await import('../guest/guest.ts')
    return startGuest(options, log, next?.as === 'guest' ? next : undefined)
  }
  const { startMember } = await import('./peer.ts')
  return startMember(next ? { ...options, dir: next.dir, listen: next.bound } : options, log)
}
