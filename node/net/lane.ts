import { once } from 'node:events'
import type { Socket } from 'node:net'
import { newPiece, recycle } from '../../storage/pieces.ts'
import { ignore, networkError } from './errors.ts'
import { checkLength, LENGTH_BYTES, lengthOf } from './frames.ts'
import { Lifetime } from './lifetime.ts'
import { Watchdog } from './watchdog.ts'

const READ_AHEAD_BYTES = 2 ** 20
/** An idle lane sends no heartbeats, so it is TCP that finds one whose other end has vanished. */
const KEEP_ALIVE_MS = 5000
const HEARTBEAT_MS = 2000
/** It goes in place of a frame's length. */
const HEARTBEAT = Buffer.alloc(LENGTH_BYTES, 0xff)

/**
 * A connection that carries one long body at a time, as frames. It needs no flow control of its own, and TCP's
 * window grows with the link.
 */
export class Lane {
  readonly life = new Lifetime()
  readonly #socket: Socket
  readonly #frames: Uint8Array[] = []
  #queuedBytes = 0
  readonly #prefix = Buffer.alloc(LENGTH_BYTES)
  /** The prefix or the frame that is coming in. */
  #filling: Buffer = this.#prefix
  #filledBytes = 0
  #onFrame: (() => void) | undefined
  #heartbeat: NodeJS.Timeout | undefined
  readonly #watchdog = new Watchdog(ignore, () => this.#cut('the other end fell silent'))

  /** The socket's owner passes on to `receive` what it reads. */
  constructor(socket: Socket) {
    this.#socket = socket.setNoDelay().setKeepAlive(true, KEEP_ALIVE_MS)
    socket
      .on('error', (error) => this.#cut(error.message))
      .on('close', () => this.#cut('its connection closed'))
    this.life.onEnd(() => {
      this.rest()
      socket.destroy()
    })
  }

  /**
   * From now until `rest`, this end sends heartbeats and expects them. They are not pings, since a reader that
   * is behind reads nothing, and so could not answer.
   */
  use(): void {
    if (this.life.reason) return
    const beat = (): unknown => this.#socket.writableLength === 0 && this.#socket.write(HEARTBEAT)
    this.#heartbeat ??= setInterval(beat, HEARTBEAT_MS).unref()
  }

  rest(): void {
    clearInterval(this.#heartbeat)
    this.#heartbeat = undefined
  }

  /** Copies the bytes, so their buffer may be used again. */
  receive(bytes: Buffer): void {
    this.#watchdog.heard()
    try {
      for (let at = 0; at < bytes.length; ) {
        const copied = bytes.copy(this.#filling, this.#filledBytes, at)
        at += copied
        this.#filledBytes += copied
        while (this.#filledBytes === this.#filling.length) this.#advance()
      }
    } catch (error) {
      this.life.end(error as Error)
    }
  }

  async read(): Promise<Uint8Array> {
    while (this.#frames.length === 0) {
      this.#socket.resume()
      await this.#wait(new Promise<void>((resolve) => (this.#onFrame = resolve)))
    }
    const frame = this.#frames.shift() as Uint8Array
    this.#queuedBytes -= frame.length
    return frame
  }

  /** Resolves when the socket can take more. The frame is recycled once it has been sent. */
  async write(frame: Uint8Array): Promise<void> {
    if (this.life.reason) throw this.life.reason
    this.#socket.write(lengthOf(frame))
    const hasRoom = this.#socket.write(frame, (error) => error || recycle(frame))
    if (!hasRoom) await this.#wait(once(this.#socket, 'drain').catch(ignore))
  }

  async #wait(event: Promise<unknown>): Promise<void> {
    const release = this.#heartbeat && this.#watchdog.hold()
    try {
      await this.life.race(event)
    } finally {
      release?.()
      this.#watchdog.heard()
    }
  }

  #cut(why: string): void {
    this.life.end(networkError('UNREACHABLE', `A transfer was cut short: ${why}`))
  }

  #advance(): void {
    const full = this.#filling
    this.#filledBytes = 0
    if (full === this.#prefix) {
      if (!full.equals(HEARTBEAT)) this.#filling = newPiece(checkLength(full.readUInt32BE()))
      return
    }
    this.#filling = this.#prefix
    this.#frames.push(full)
    this.#queuedBytes += full.length
    if (this.#queuedBytes >= READ_AHEAD_BYTES) this.#socket.pause()
    this.#onFrame?.()
  }
}
