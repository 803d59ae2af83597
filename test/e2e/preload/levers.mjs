// Loaded into a peer before its own code, so that a test can reach what lies under it.
// On SIGUSR2 it pulls the lever that the file named by LEVERS describes, and answers on stderr.

import { readFileSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

const levers = {
  shiftClock(byMs) {
    const { now } = Date
    Date.now = () => now() + byMs
  },
  /** `sync` is what makes a block's name durable, and `datasync` the log. */
  async failSyncs(method) {
    const file = await open(process.execPath)
    Object.getPrototypeOf(file)[method] = () =>
      Promise.reject(Object.assign(new Error('EIO: i/o error, fsync'), { code: 'EIO' }))
    await file.close()
  },
  async liveBytes() {
    setFlagsFromString('--expose-gc')
    await runInNewContext('gc')({ type: 'major', execution: 'async' })
    runInNewContext('gc')()
    const { heapUsed, arrayBuffers } = process.memoryUsage()
    return heapUsed + arrayBuffers
  },
}

process.on('SIGUSR2', async () => {
  const { id, lever, argument } = JSON.parse(readFileSync(process.env.LEVERS, 'utf8'))
  process.stderr.write(`lever ${id}: ${await levers[lever](argument)}\n`)
})
