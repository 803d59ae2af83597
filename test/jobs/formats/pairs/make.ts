// Wrote version-1.pairs, as the one part of `mrpeer run make.ts make.ts -o out`, with mrpeer at commit 006d2ce.

import { defineJob } from 'mrpeer'

export default defineJob({
  input: 'file',
  output: 'pairs',
  reducers: 1,
  map(_text, ctx) {
    for (const key of [5, 5n, 0n, -9100000000000000000n, 2n ** 70n, [1, -2n, ['a', 3n]]]) ctx.emit(key, [key])
  },
})
