// JSON Lines output: `{ key, value }` on each line, or the value alone where the key is null.

import type { ByteSink, PairWriter } from './contract.ts'
import { toJson } from './json.ts'
import { isRecord } from './table/columns.ts'

/** A partition's column is left out where it is a member of the line itself, which is where readers put it back. */
export function jsonlWriter(sink: ByteSink, partitionBy: string[], keepsNullKeys = false): PairWriter {
  const withoutPartitions = (line: unknown): unknown =>
    partitionBy.length > 0 && isRecord(line)
      ? Object.fromEntries(Object.entries(line).filter(([name]) => !partitionBy.includes(name)))
      : line
  const members = partitionBy.filter((name) => name === 'key' || name === 'value')
  function checkMembers(key: unknown, value: unknown): void {
    for (const name of members) {
      if (isWholeColumn(name, key, value)) continue
      throw new TypeError(
        `a line's "${name}" is not one column, so JSON Lines cannot be partitioned by it; use a property of another name`,
      )
    }
  }
  return {
    write(key, value) {
      const isBare = key === null && !keepsNullKeys
      if (!isBare) checkMembers(key, value)
      sink.writeText(`${toJson(withoutPartitions(isBare ? value : { key, value }))}\n`)
    },
  }
}

function isWholeColumn(name: 'key' | 'value', key: unknown, value: unknown): boolean {
  if (name === 'value') return !isRecord(value) && !Array.isArray(value)
  return !Array.isArray(key) && !(isRecord(value) && Object.hasOwn(value, name))
}
