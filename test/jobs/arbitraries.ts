import fc from 'fast-check'

/** Few characters, so that strings share prefixes; and the ones that encodings get wrong. */
const text = fc.string({
  unit: fc.constantFrom('a', 'b', '\0', '\x7f', 'ÿ', '\ud7ff', '\ud800', '\udc00', '\ufffd', '\uffff', '😀'),
  maxLength: 40,
  size: 'medium',
})
const bytes = fc
  .array(fc.constantFrom(0, 1, 254, 255), { maxLength: 30 })
  .map((list) => Uint8Array.from(list))
const scalar = fc.oneof(
  fc.constantFrom(null, true, false),
  fc.double(),
  fc.integer(),
  fc.bigInt(),
  text,
  bytes,
)

export const { key, value } = fc.letrec((tie) => ({
  key: fc.oneof({ maxDepth: 3 }, scalar, fc.array(tie('key'), { maxLength: 3 })),
  value: fc.oneof(
    { maxDepth: 3 },
    scalar,
    fc.constant(undefined),
    fc.date(),
    fc.float64Array(),
    fc.int16Array(),
    fc.bigUint64Array(),
    bytes.map((list) => Buffer.from(list)),
    fc.array(tie('value'), { maxLength: 3 }),
    fc.array(tie('value'), { maxLength: 3 }).map((list) => new Set(list)),
    fc.array(fc.tuple(tie('value'), tie('value')), { maxLength: 3 }).map((list) => new Map(list)),
    fc.dictionary(fc.oneof(text, fc.constant('__proto__')), tie('value'), { maxKeys: 3 }),
  ),
}))

function rank(key) {
  if (key === null) return 0
  if (Array.isArray(key)) return 6
  return key instanceof Uint8Array ? 5 : { boolean: 1, number: 2, bigint: 2, string: 3 }[typeof key]
}

/** The documented order of keys, written without the codec. */
export function compareKeys(a, b) {
  if (rank(a) !== rank(b)) return Math.sign(rank(a) - rank(b))
  if (typeof a === 'string') return compareKeys(...[a, b].map((s) => [...s].map((c) => c.codePointAt(0))))
  if (rank(a) >= 5) {
    for (let i = 0; i < Math.min(a.length, b.length); i++) {
      const order = compareKeys(a[i], b[i])
      if (order !== 0) return order
    }
    return Math.sign(a.length - b.length)
  }
  if (Number.isNaN(a) || Number.isNaN(b)) return Number(Number.isNaN(a)) - Number(Number.isNaN(b))
  return Number(a > b) - Number(a < b) || Number(typeof a === 'bigint') - Number(typeof b === 'bigint')
}
