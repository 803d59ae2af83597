import { setMaxListeners } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import type { S3 } from '@aws-sdk/client-s3'
import { messageOf, StorageError } from '../errors.ts'
import type { Connection } from './client.ts'
import { explain, S3Error } from './errors.ts'

/** How many small requests one job or attempt has under way. */
export const REQUESTS_AT_ONCE = 16
/** An outage that is shorter costs no attempt. */
const PATIENCE_MS = 15_000
const FIRST_PAUSE_MS = 200
const LONGEST_PAUSE_MS = 5000

let connection: Connection | undefined

/** One request, with the SDK's own few quick retries. `verb` and `name` word its failure. */
export async function request<Reply>(
  verb: 'read' | 'list' | 'write' | 'remove',
  name: string,
  send: (s3: S3, options: { abortSignal?: AbortSignal }) => Promise<Reply>,
  signal?: AbortSignal,
): Promise<Reply> {
  const { s3, server } = await connected().catch((error) => {
    throw new S3Error('USAGE', `cannot ${verb} ${name}: ${messageOf(error)}`, 'another peer')
  })
  if (signal) setMaxListeners(0, signal)
  try {
    return await send(s3, { abortSignal: signal })
  } catch (error) {
    signal?.throwIfAborted()
    if (error instanceof StorageError) throw error
    const failure = explain(error, verb, name, server)
    // So that a peer finds corrected credentials in their file, with no restart.
    if (failure.code === 'USAGE') connection = undefined
    throw failure
  }
}

async function connected(): Promise<Connection> {
  const { connect } = await import('./client.ts')
  connection ??= await connect()
  return connection
}

/** Repeats `work` through an outage, or a reply that breaks off, which the SDK does not retry. */
export async function retrying<Result>(
  work: () => Promise<Result>,
  signal?: AbortSignal,
  patienceMs: number = PATIENCE_MS,
): Promise<Result> {
  let giveUpAtMs: number | undefined
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      return await work()
    } catch (error) {
      giveUpAtMs ??= performance.now() + patienceMs
      if (!(error instanceof S3Error && error.remedy === 'time') || performance.now() > giveUpAtMs)
        throw error
      await sleep(pauseMs * (0.5 + Math.random()), undefined, { signal })
    }
  }
}
