// Buffers for bytes on their way between files and sockets. Left to the garbage collector, a gigabyte of them makes
// V8 mark the whole heap dozens of times, so the last reader of each gives it back.

/** What is read, checksummed and sent at a time: large enough for the network, small for the event loop. */
export const PIECE_BYTES = 2 ** 20
/** Anything shorter is not worth a buffer of that size. */
export const SMALL_PIECE_BYTES = PIECE_BYTES / 8
const MAX_SPARES = 48
/** A process that has stopped moving data gives the memory back. */
const SPARES_KEPT_MS = 5000

const spares: Buffer[] = []
const buffersInUse = new WeakMap<Uint8Array, Buffer>()
let expiry: NodeJS.Timeout | undefined

/** It holds old data, and must be filled. */
export function newPiece(length: number): Buffer {
  if (length < SMALL_PIECE_BYTES || length > PIECE_BYTES) return Buffer.allocUnsafe(length)
  const buffer = spares.pop() ?? Buffer.allocUnsafeSlow(PIECE_BYTES)
  const piece = buffer.subarray(0, length)
  buffersInUse.set(piece, buffer)
  return piece
}

/**
 * Only for a piece that is not used again, by anyone. Any other bytes are left alone, and so is a `subarray` of a
 * piece, since the rest of that piece may still be in use.
 */
export function recycle(piece: Uint8Array): void {
  const buffer = buffersInUse.get(piece)
  if (!buffer || spares.length === MAX_SPARES) return
  buffersInUse.delete(piece)
  spares.push(buffer)
  expiry ??= setTimeout(() => spares.splice(0), SPARES_KEPT_MS).unref()
  expiry.refresh()
}

/** As `subarray`, but gives the piece itself where that is all of it, so that it can still be recycled. */
export function partOf<Piece extends Uint8Array>(piece: Piece, start: number, end: number): Piece {
  return start <= 0 && end >= piece.length ? piece : (piece.subarray(Math.max(start, 0), end) as Piece)
}
