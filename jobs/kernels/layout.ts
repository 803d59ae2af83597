// Where things lie in the arena, the memory that the kernels share with engine/shuffle. In order, it holds
// the kernels' own data, the combining table, the pairs, and scratch space. Both compilers read this file,
// so it has no type annotations.

/** The kernels' own data fits in WebAssembly's first page. */
export const TABLE_START = 65536
/** The kernels work on sixteen bytes at a time, and so touch a little past the end of what they are given. */
export const OVERRUN_BYTES = 256

/** A pair is a header, a key and a value. The header has these fields, of 32, 32 and 16 bits. */
export const KEY_BYTES_AT = 0
export const VALUE_BYTES_AT = 4
export const PARTITION_AT = 8
export const HEADER_BYTES = 10

/** The sort moves entries and not pairs. An entry is a pair's address and four bytes of its key. */
export const ENTRY_BYTES = 8
/** The pairs of this many bytes of entries are brought into the cache together. */
export const PREFETCH_BYTES = 64 * ENTRY_BYTES

/** A slot of the combining table is a key's hash and its pair's address. */
export const SLOT_BYTES = 8
/** The most pairs that one lookup takes. */
export const BATCH_PAIRS = 512
/** The value of each pair in the table: a tag and a float. */
export const NUMBER_BYTES = 9
/** A repeat is a pair whose key the table already had: two addresses of 32 bits, and the new number. */
export const STORED_PAIR_AT = 0
export const STORED_NUMBER_AT = 4
export const NEW_NUMBER_AT = 8
export const REPEAT_BYTES = 16
