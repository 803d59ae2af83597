import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { S3 } from '@aws-sdk/client-s3'
import { messageOf, StorageError } from '../errors.ts'
import { addressOf } from './address.ts'
import type { Connection } from './client.ts'
import { explain, type Remedy, S3Error } from './errors.ts'

/** How many small requests one job or attempt has under way. */
export const REQUESTS_AT_ONCE = 16
const FIRST_PAUSE_MS = 200
const LONGEST_PAUSE_MS = 5000

/** Which failures are waited out, and for how long. */
export interface Patience {
  remedies: Remedy[]
  forMs: number
}

/** An outage that is shorter costs no attempt. */
const BRIEF: Patience = { remedies: ['time'], forMs: 15_000 }

let connection: Promise<Connection> | undefined

/**
 * One request, with the SDK's own few quick retries, and one more if the credentials may have been rotated.
 * `verb` and `name` word its failure.
 */
export async function request<Reply>(
  verb: 'read' | 'list' | 'write' | 'remove',
  name: string,
  send: (s3: S3, options: { abortSignal?: AbortSignal }) => Promise<Reply>,
  signal?: AbortSignal,
): Promise<Reply> {
  if (signal) setMaxListeners(0, signal)
  for (let isRepeat = false; ; isRepeat = true) {
    connection ??= import('./client.ts').then(({ connect }) => connect())
    const used = connection
    // The next request reads the settings again, so a peer finds corrected ones with no restart.
    const disconnect = (): void => {
      if (connection === used) connection = undefined
    }
    const current = await used.catch((error) => {
      disconnect()
      throw new S3Error('USAGE', `cannot ${verb} ${name}: ${messageOf(error)}`, 'another peer')
    })
    try {
      return await current.send(addressOf(name).Bucket, (s3) => send(s3, { abortSignal: signal }))
    } catch (error) {
      signal?.throwIfAborted()
      if (error instanceof StorageError) throw error
      const failure = explain(error, verb, name, current.server)
      if (failure.code === 'USAGE') disconnect()
      if (failure.remedy !== 'new credentials' || isRepeat) throw failure
    }
  }
}

/** Repeats `work` through an outage, or a reply that breaks off, which the SDK does not retry. */
export async function retrying<Result>(
  work: () => Promise<Result>,
  signal?: AbortSignal,
  { remedies, forMs }: Patience = BRIEF,
): Promise<Result> {
  let giveUpAtMs: number | undefined
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      return await work()
    } catch (error) {
      giveUpAtMs ??= performance.now() + forMs
      if (!(error instanceof S3Error && remedies.includes(error.remedy)) || performance.now() > giveUpAtMs)
        throw error
      await sleep(pauseMs * (0.5 + Math.random()), undefined, { signal })
    }
  }
}
