// Splitting a line is the first thing that most jobs do, and often the dearest: V8 leaves compiled code for
// every call. The same steps in JavaScript are compiled into the caller, and take two thirds of the time.

/** Past this, the cost of the call is lost in the work, which V8 does better. */
const LONG_TEXT = 4096

/** Makes a stand-in for `String.prototype.split` that gives the same results. */
export function quickSplit(): (separator: unknown, limit: unknown) => string[] {
  // Taken now, so that a job that changes one of these does not change `split` with it.
  const { indexOf, slice, split: general } = String.prototype
  return {
    split(this: unknown, separator: unknown, limit: unknown): string[] {
      if (typeof this !== 'string' || this.length > LONG_TEXT || limit !== undefined || !isPlain(separator)) {
        return general.call(this, separator as string & RegExp, limit as number)
      }
      const parts: string[] = []
      let start = 0
      for (let end = indexOf.call(this, separator); end >= 0; end = indexOf.call(this, separator, start)) {
        parts[parts.length] = slice.call(this, start, end)
        start = end + separator.length
      }
      parts[parts.length] = slice.call(this, start)
      return parts
    },
  }.split
}

function isPlain(separator: unknown): separator is string {
  return (
    typeof separator === 'string' && separator.length > 0 && (separator as never)[Symbol.split] === undefined
  )
}
