// Sees one attempt through in one process, whatever becomes of the process.

import { setImmediate } from 'node:timers/promises'
import { failedOn, readTrace } from '../engine/trace.ts'
import type { Outcome, Results, Task, TaskHost } from '../task.ts'
import { PrintedText } from './attempt-log.ts'
import type { HostCall } from './messages.ts'
import type { Exit, TaskProcess } from './task-process.ts'
import { Watchdog } from './watchdog.ts'

/** These come from an operator or a service manager, not from the job. */
const OUTSIDE_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP']
const START_TIMEOUT_MS = 60_000
const MEMORY_CHECK_MS = 100
/** Finding the programs that a task has started means listing all the machine's processes. */
const PROGRAMS_CHECK_MS = 500

export interface AttemptEnd {
  outcome: Outcome<Results[Task['kind']]>
  /** Whether the process is fit for another attempt. */
  isClean: boolean
}

/** Aborting `host.signal` kills the process, and so ends this too. */
export async function supervise(child: TaskProcess, task: Task, host: TaskHost): Promise<AttemptEnd> {
  const log = new PrintedText(host)
  const kill = (): void => child.kill()
  let watchdog = new Watchdog(START_TIMEOUT_MS, kill)
  let state: 'starting' | 'running' = 'starting'
  /** Why the attempt was ended from here, if it was. */
  let breach: string | undefined
  const endFor = (reason: string): void => {
    breach ??= reason
    kill()
  }
  let stopMemoryChecks: (() => void) | undefined

  const answer = async (id: number, call: HostCall): Promise<void> => {
    try {
      const result = await watchdog.excuse<unknown>(() => forward(call, host))
      child.send({ type: 'reply', id, result })
    } catch (error) {
      child.send({ type: 'reply', id, error: error instanceof Error ? error.message : String(error) })
    }
  }
  const start = (): void => {
    state = 'running'
    host.onStart?.()
    stopMemoryChecks = checkMemory(child, child.budget.totalMb(task.options.memoryBytes), endFor)
    watchdog.stop()
    watchdog = new Watchdog(task.options.taskTimeoutMs, () =>
      endFor(
        `it made no progress for ${task.options.taskTimeoutMs / 1000} s; a long call can show progress with ctx.count`,
      ),
    )
  }
  // Not the value of `finished`: `child.ended` keeps the value of every race that it lost, while the process lives.
  let end: AttemptEnd | undefined
  const finished = new Promise<void>((resolve) => {
    child.listener = {
      onOutput: (stream, text) => log.write(stream, text),
      onMessage(message) {
        watchdog.feed()
        if (message.type === 'started') start()
        else if (message.type === 'progress') host.onProgress(message.progress)
        else if (message.type === 'call') void answer(message.id, message.call)
        else if (message.type === 'finished') {
          end = message
          resolve()
        }
      },
    }
  })

  host.signal.addEventListener('abort', kill)
  child.send({ type: 'run', task })
  await Promise.race([finished, child.ended])
  const result = end ?? (await child.ended)
  watchdog.stop()
  // All that it printed is in the pipes by now, and is read within one whole iteration of the event loop.
  await setImmediate()
  await setImmediate()
  host.signal.removeEventListener('abort', kill)
  child.listener = undefined
  stopMemoryChecks?.()
  log.end()
  if ('outcome' in result) return result

  if (state === 'starting' || OUTSIDE_SIGNALS.includes(result.signal ?? '')) {
    const detail = result.error?.message ?? `${describe(result)} ${log.lastErrors.slice(-500)}`.trim()
    return { outcome: { status: 'lost', reason: `The task process ${detail}` }, isClean: false }
  }
  const reason = breach ?? causeOfDeath(result, log.lastErrors, child.budget.heapMb)
  return { outcome: failure(task, reason), isClean: false }
}

async function forward(call: HostCall, host: TaskHost): Promise<unknown> {
  switch (call.method) {
    case 'stage':
      return host.stage(...call.args)
    case 'runStep':
      return host.runStep(...call.args)
    case 'renewPermit':
      return host.renewPermit?.()
  }
}

/** Gives the function that stops the checks. */
function checkMemory(child: TaskProcess, limitMb: number, onBreach: (reason: string) => void): () => void {
  let isStopped = false
  const breach = (included: string): void =>
    onBreach(
      `it used more than ${limitMb} MB of memory, ${included} included; hold less at once, or raise MRPEER_TASK_MEMORY_MB`,
    )
  const own = setInterval(() => child.usedMb > limitMb && breach('Buffers'), MEMORY_CHECK_MS)
  const withPrograms = setTimeout(async () => {
    const isOver = await child.exceedsWithPrograms(limitMb)
    if (isStopped) return
    if (isOver) breach('the programs that it started')
    else withPrograms.refresh()
  }, PROGRAMS_CHECK_MS)
  return () => {
    isStopped = true
    clearInterval(own)
    clearTimeout(withPrograms)
  }
}

function describe({ code, signal }: Exit): string {
  return signal ? `was killed by ${signal}` : `exited with code ${code}`
}

function causeOfDeath(exit: Exit, stderr: string, heapMb: number): string {
  if (/FATAL ERROR: .*out of memory/.test(stderr))
    return `it ran out of memory in a heap of ${heapMb} MB; hold less at once, or raise MRPEER_TASK_HEAP_MB`
  const hint =
    exit.signal === 'SIGKILL' ? '; if the machine ran out of memory, hold less at once or lower --slots' : ''
  return `the task process ${describe(exit)}${hint}`
}

function failure(task: Task, reason: string): Outcome<never> {
  const suspect = readTrace(task.scratchDir)
  return {
    status: 'failed',
    failure: {
      message: `${suspect ? failedOn(suspect) : 'The attempt was ended'}: ${reason}`,
      records: suspect ? [{ ...suspect, reason }] : [],
      permanent: false,
    },
  }
}
