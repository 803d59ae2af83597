import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as delay } from 'node:timers/promises'

export const KEY = new Uint8Array(32).fill(7)
export const MIB = 2 ** 20

export async function digest(body) {
  const hash = createHash('sha256')
  for await (const chunk of body) hash.update(chunk)
  return hash.digest('hex')
}

/** A body that tells how much of it was taken, and whether it was let go of. */
export function source(chunks, chunkBytes = MIB) {
  const state = { takenBytes: 0, released: false }
  async function* generate() {
    try {
      for (let index = 0; index < chunks; index++) {
        state.takenBytes += chunkBytes
        yield Buffer.alloc(chunkBytes, index)
      }
    } finally {
      state.released = true
    }
  }
  return Object.assign(state, { body: generate() })
}

export const sampleService = {
  echo: async (request) => request,
  digest: ({ body }) => digest(body),
  endless: async () => ({ body: source(Infinity).body }),
  hang: (_, signal) => once(signal, 'abort'),
  sleep: (ms) => delay(ms, 'awake'),
}
