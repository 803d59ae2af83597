// Sorts lines by their bytes, as `LC_ALL=C sort` does. With -p record-size=100 -p key-size=10 it sorts
// binary records by their leading bytes. The shuffle does the work: the parts, in order, are the result.

import { defineJob, fixed } from 'mrpeer'

const NEWLINE = Uint8Array.of(10)
let keySize: number | undefined

export default defineJob({
  input: (_path, params) => (params['record-size'] ? fixed(Number(params['record-size'])) : 'bytes'),
  setup({ params }) {
    const size = params['key-size'] ?? params['record-size']
    if (size === undefined) return
    keySize = Number(size)
    if (!(Number.isInteger(keySize) && keySize >= 1 && keySize <= Number(params['record-size']))) {
      throw new Error(
        `key-size is ${size}, but must be from 1 to record-size: -p record-size=100 -p key-size=10`,
      )
    }
  },
  map(record, ctx) {
    if (keySize === undefined) ctx.emit(record, NEWLINE)
    else ctx.emit(record.subarray(0, keySize), record.subarray(keySize))
  },
  partition: 'range',
  output: 'raw',
})
