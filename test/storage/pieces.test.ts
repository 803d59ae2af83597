import { expect, test } from 'vitest'
import { newPiece, PIECE_BYTES, partOf, recycle } from '../../storage/pieces.ts'

test('a buffer is used again only once, and only when its whole piece is recycled', () => {
  const piece = newPiece(PIECE_BYTES)
  recycle(partOf(piece, 0, PIECE_BYTES - 1))
  recycle(piece.subarray())
  expect(newPiece(PIECE_BYTES).buffer === piece.buffer).toBe(false)

  recycle(partOf(piece, 0, PIECE_BYTES))
  recycle(piece)
  const later = [newPiece(PIECE_BYTES / 2), newPiece(PIECE_BYTES)]
  expect(later.map(({ buffer }) => buffer === piece.buffer)).toEqual([true, false])
})
