// A worker thread that puts a TCP relay before each of some loopback ports, and posts the relays' own ports.

import { once } from 'node:events'
import { connect, createServer } from 'node:net'
import { parentPort, workerData } from 'node:worker_threads'

/** Stands for TCP's window. Linux lets that grow to 6 MiB, which at 30 ms one way allows 200 MB/s. */
const WINDOW_BYTES = 6 * 2 ** 20

const { ports, delayMs } = workerData

/** Timers of one length fire in the order in which they were set, so the bytes keep theirs. */
function carry(from, to) {
  let heldBytes = 0
  const later = (act) => setTimeout(act, delayMs)
  from.on('data', (bytes) => {
    heldBytes += bytes.length
    if (heldBytes > WINDOW_BYTES) from.pause()
    later(() =>
      to.write(bytes, () => {
        heldBytes -= bytes.length
        if (heldBytes <= WINDOW_BYTES) from.resume()
      }),
    )
  })
  from.on('end', () => later(() => to.end()))
  from.on('error', () => later(() => to.destroy()))
}

async function relay(port) {
  const options = { noDelay: true, allowHalfOpen: true }
  const server = createServer(options, (near) => {
    const far = connect({ ...options, port, host: '127.0.0.1' })
    carry(near, far)
    carry(far, near)
    // TCP's own handshake takes a round trip.
    near.pause()
    setTimeout(() => near.resume(), 2 * delayMs)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return server.address().port
}

parentPort.postMessage(await Promise.all(ports.map(relay)))
