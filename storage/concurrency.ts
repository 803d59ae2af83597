import pMap, { pMapSkip } from 'p-map'

/**
 * `pMap` for work that must be over before its caller cleans up. On a failure `pMap` alone rejects at once and
 * leaves the other calls running. Here the first failure aborts them, and is thrown once they have all ended.
 */
export async function mapConcurrently<Item, Value>(
  items: Item[],
  concurrency: number,
  run: (item: Item, signal: AbortSignal) => Promise<Value>,
  outer?: AbortSignal,
): Promise<Value[]> {
  const failed = new AbortController()
  const signal = outer ? AbortSignal.any([outer, failed.signal]) : failed.signal
  const runUnlessAborted = async (item: Item): Promise<Value | typeof pMapSkip> => {
    try {
      return signal.aborted ? pMapSkip : await run(item, signal)
    } catch (error) {
      failed.abort(error)
      return pMapSkip
    }
  }
  const values = await pMap(items, runUnlessAborted, { concurrency })
  signal.throwIfAborted()
  return values
}
