// The standard streams, read and written without the event loop. `emit` and a key's values do not wait, so
// blocking is the only way to keep a job from running ahead of the commands that it is piped to.

import { readSync, writeSync } from 'node:fs'
import { Refusal } from '../engine/faults.ts'
import { InputError } from '../formats/index.ts'

const STDOUT = 1
export const STDERR = 2
const STDIN = 0
const CHUNK_BYTES = 64 * 1024
const FIRST_PAUSE_MS = 0.05
const LONGEST_PAUSE_MS = 20
const neverSet = new Int32Array(new SharedArrayBuffer(4))

/** Retries on EAGAIN, since Node makes a pipe non-blocking as soon as any code touches its stream object. */
function blocking(transfer: () => number): number {
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      return transfer()
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') throw error
      Atomics.wait(neverSet, 0, 0, pauseMs)
    }
  }
}

export function writeAll(fd: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length; ) done += blocking(() => writeSync(fd, bytes, done))
}

/** The reader of stdout has exited, as `head` does once it has seen enough. */
export class BrokenPipe extends Error {}

export function writeStdout(bytes: Uint8Array): void {
  try {
    writeAll(STDOUT, bytes)
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException
    throw code === 'EPIPE' ? new BrokenPipe() : new Refusal(`Cannot write to stdout: ${message}`)
  }
}

/** Yields chunks that the caller may keep. */
export function* readStdin(): Generator<Buffer, undefined> {
  for (let chunk = readChunk(); chunk.length > 0; chunk = readChunk()) yield chunk
}

function readChunk(): Buffer {
  const chunk = Buffer.allocUnsafeSlow(CHUNK_BYTES)
  try {
    return chunk.subarray(
      0,
      blocking(() => readSync(STDIN, chunk)),
    )
  } catch (error) {
    throw new InputError(`stdin cannot be read (${(error as Error).message}); give it a file or a pipe`)
  }
}
