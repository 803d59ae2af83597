// A pair in the arena: a header, then the key and the value.

import { HEADER_BYTES, KEY_BYTES_AT, PARTITION_AT, VALUE_BYTES_AT } from './layout'

export function keyBytesOf(pair: usize): u32 {
  return load<u32>(pair, KEY_BYTES_AT)
}

export function valueBytesOf(pair: usize): u32 {
  return load<u32>(pair, VALUE_BYTES_AT)
}

export function partitionOf(pair: usize): u32 {
  return load<u16>(pair, PARTITION_AT)
}

export function keyOf(pair: usize): usize {
  return pair + HEADER_BYTES
}

export function setLengths(pair: usize, keyBytes: u32, valueBytes: u32): void {
  store<u32>(pair, keyBytes, KEY_BYTES_AT)
  store<u32>(pair, valueBytes, VALUE_BYTES_AT)
}
