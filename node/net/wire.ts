import type { Connection, Stream } from '@libp2p/interface'
import { formatAddress } from './address.ts'
import { networkError, toFailure } from './errors.ts'
import { decode, encode, readFrames, writeFrame } from './frames.ts'
import { Lifetime } from './lifetime.ts'
import type { Frame } from './protocol.ts'
import { Watchdog } from './watchdog.ts'

/** A connection with its kept-open stream. Whatever goes wrong with either ends both. */
export class Wire {
  readonly life = new Lifetime()
  readonly watchdog = new Watchdog(
    () => this.#ping(),
    () => this.cut('it stopped answering'),
  )
  readonly connection: Connection
  /** The other process's id in libp2p. */
  readonly remoteId: string
  readonly #stream: Stream
  readonly #peerName: string
  readonly #awaitedPongs = new Map<number, () => void>()
  #pings = 0

  constructor(connection: Connection, stream: Stream, peerName: string) {
    this.connection = connection
    this.remoteId = connection.remotePeer.toString()
    this.#stream = stream
    this.#peerName = peerName
    this.life.onEnd((reason) => {
      this.watchdog.stop()
      connection.abort(reason)
    })
  }

  get remoteAddress(): string {
    const [host, port] = this.connection.remoteAddr.getComponents()
    return formatAddress({ host: String(host.value), port: Number(port.value) })
  }

  get unsentBytes(): number {
    return this.#stream.writeBufferLength
  }

  /** Hands over each frame until the wire ends. A frame that cannot be handled ends it. */
  async listen(onFrame: (frame: Frame) => void): Promise<void> {
    try {
      for await (const bytes of readFrames(this.#stream, () => this.watchdog.heard())) {
        const frame = decode<Frame>(bytes)
        if (frame[0] === 'ping') this.send(['pong', frame[1]])
        else if (frame[0] === 'pong') this.#awaitedPongs.get(frame[1])?.()
        else onFrame(frame)
      }
      this.cut('it closed')
    } catch (error) {
      this.cut(toFailure(error).message)
    }
  }

  /** Throws only for a frame that cannot be encoded. */
  send(frame: Frame): void {
    this.write(encode(frame))
  }

  write(encodedFrame: Uint8Array): void {
    try {
      writeFrame(this.#stream, encodedFrame)
    } catch {
      this.cut('it closed')
    }
  }

  /** Resolves once the other side has handled all that was sent, and rejects if the wire ends first. */
  flush(): Promise<void> {
    const serial = this.#ping()
    const pong = new Promise<void>((resolve) => this.#awaitedPongs.set(serial, resolve))
    const release = this.watchdog.hold()
    return this.life.race(pong).finally(() => {
      release()
      this.#awaitedPongs.delete(serial)
    })
  }

  cut(why: string): void {
    this.life.end(networkError('UNREACHABLE', `Lost the connection to ${this.#peerName}: ${why}`))
  }

  #ping(): number {
    this.send(['ping', ++this.#pings])
    return this.#pings
  }
}
