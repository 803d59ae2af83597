// Looks at the call stack, whatever the job or its packages have made of `Error`'s settings. V8 has no other way to
// ask for frames, so each function sets what it needs for one call, and puts back what was there.

/** Enough to pass the frames of the engine and of a package that lie above the user's own. */
const DEPTH = 50

/** Where something happened. Its frames are turned into text only if someone asks. */
export interface StackTrace {
  readonly stack?: unknown
}

export function traceHere(): StackTrace {
  return withSetting('stackTraceLimit', DEPTH, () => new Error())
}

/** In V8's own format. */
export function stackOf(trace: StackTrace): string {
  return withSetting('prepareStackTrace', undefined, () => String(trace.stack))
}

/** Whether a call of this function is on the stack. V8 gives the frames below it, and none if there is no such call. */
export function isWithin(callee: object): boolean {
  const countFrames = (_: Error, frames: unknown[]): number => frames.length
  return withSetting('prepareStackTrace', countFrames, () => {
    const trace: StackTrace = {}
    withSetting('stackTraceLimit', 1, () => Error.captureStackTrace(trace, callee as () => void))
    return trace.stack !== 0
  })
}

function withSetting<Result>(
  name: 'stackTraceLimit' | 'prepareStackTrace',
  value: unknown,
  look: () => Result,
): Result {
  const before = Reflect.getOwnPropertyDescriptor(Error, name)
  Object.defineProperty(Error, name, { value, writable: true, configurable: true })
  try {
    return look()
  } finally {
    if (before) Object.defineProperty(Error, name, before)
    else Reflect.deleteProperty(Error, name)
  }
}
