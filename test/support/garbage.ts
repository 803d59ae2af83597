import { setImmediate } from 'node:timers/promises'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'

/** It waits first, since a WeakRef holds its target until the task that last used it has ended. */
export async function collectGarbage() {
  await setImmediate()
  setFlagsFromString('--expose-gc')
  runInNewContext('gc')()
}
