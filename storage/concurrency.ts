/** Like `Promise.all` over a map, `limit` at a time. The first failure aborts the rest and waits for them. */
export async function mapConcurrently<Item, Value>(
  items: Item[],
  limit: number,
  run: (item: Item, signal: AbortSignal) => Promise<Value>,
  outer?: AbortSignal,
): Promise<Value[]> {
  const failed = new AbortController()
  const signal = outer ? AbortSignal.any([outer, failed.signal]) : failed.signal
  const values: Value[] = []
  let next = 0
  const work = async (): Promise<void> => {
    while (next < items.length && !signal.aborted) {
      const index = next++
      values[index] = await run(items[index], signal)
    }
  }
  await Promise.all(Array.from({ length: limit }, () => work().catch((error) => failed.abort(error))))
  signal.throwIfAborted()
  return values
}

/** Waits for `promise`, but no longer than `ms`. */
export async function waitAtMost(ms: number, promise: Promise<void>): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const timeout = new Promise((resolve) => {
    timer = setTimeout(resolve, ms)
  })
  await Promise.race([promise, timeout]).finally(() => clearTimeout(timer))
}
