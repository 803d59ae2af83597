// A task process. It runs one attempt at a time, for the pool that started it.

import { writeFileSync } from 'node:fs'
import { Writable } from 'node:stream'
import { setImmediate } from 'node:timers/promises'
import type { EngineHost } from '../engine/attempt.ts'
import { JobError } from '../engine/faults.ts'
import { runTask } from '../engine/run-task.ts'
import { hasLoadedPackages } from '../packages/require.ts'
import type { Task } from '../task.ts'
import { optimiseLessEagerly } from './compiler.ts'
import type { HostCall, Reply, ToChild, ToParent } from './messages.ts'
import { ReportClock } from './report-clock.ts'

if (!process.send) throw new Error('This program is started by mrpeer, to run tasks')
const send: (message: ToParent) => void = process.send.bind(process)
// Libraries that find it take it for a process manager's.
process.send = undefined
Error.stackTraceLimit = 50
writeThrough('stdout', 1)
writeThrough('stderr', 2)

const clock = new ReportClock()
const calls = new Map<number, (reply: Reply) => void>()
let callCount = 0
let onStall: (() => void) | undefined
let isMuted = false
/** Taken once: an attempt that changes the footprint is the last that this process runs. */
let firstFootprint: string | undefined
let interrupt: ((error: unknown) => void) | undefined

const host: EngineHost = {
  reportDue: clock.flag,
  stage: (...args) => callHost({ method: 'stage', args }),
  runStep: (...args) => callHost({ method: 'runStep', args }),
  renewPermit: () => callHost({ method: 'renewPermit' }),
  onProgress(progress) {
    if (clock.isDue()) send({ type: 'progress', progress })
  },
  setMuted(value) {
    isMuted = value
  },
  stalled: () => new Promise(watchForStall),
}

// It leads its own group, so the kill reaches what the job has started.
process.on('disconnect', () => process.kill(-process.pid, 'SIGKILL'))
process.once('message', optimiseLessEagerly)
process.on('message', (message: ToChild) => {
  if (message.type === 'run') void run(message.task)
  else calls.get(message.id)?.(message)
})
process.on('beforeExit', () => {
  onStall?.()
  watchForStall(undefined)
  // Node exits unless the loop has work again, and the listener may go on to wait for another stall.
  void setImmediate()
})
process.on('uncaughtException', (error) => {
  if (!interrupt) process.exit(1)
  interrupt(new JobError('The job failed in a callback or a promise that nothing awaits', error))
})

async function run(task: Task): Promise<void> {
  send({ type: 'started' })
  clock.prepareFor(task)
  firstFootprint ??= footprint()
  const interrupted = new Promise<never>((_, reject) => {
    interrupt = reject
  })
  const outcome = await runTask(task, host, interrupted)
  watchForStall(undefined)
  isMuted = false
  // Handles that the job has just closed take one iteration of the event loop to go.
  await setImmediate()
  interrupt = undefined
  const isClean = outcome.status === 'done' && !hasLoadedPackages() && footprint() === firstFootprint
  send({ type: 'finished', outcome, isClean })
}

/** What an attempt must leave as it found it, for the process to serve another. */
function footprint(): string {
  // The channel comes and goes in this list as messages are sent.
  const resources = process.getActiveResourcesInfo().filter((name) => !/^(Simple)?WriteWrap$/.test(name))
  const listeners = process.eventNames().map((name) => process.listenerCount(name))
  return JSON.stringify([resources.sort(), listeners, Object.keys(globalThis), process.cwd(), process.env])
}

function callHost<Result>(call: HostCall): Promise<Result> {
  const id = callCount++
  send({ type: 'call', id, call })
  return new Promise((resolve, reject) => {
    calls.set(id, (reply) => {
      calls.delete(id)
      holdChannel()
      if ('error' in reply) reject(new Error(reply.error))
      else resolve(reply.result as Result)
    })
    holdChannel()
  })
}

/** The open channel would keep the event loop alive for ever, so it counts only while a message is due. */
function holdChannel(): void {
  if (onStall && calls.size === 0) process.channel?.unref()
  else process.channel?.ref()
}

function watchForStall(listener: (() => void) | undefined): void {
  onStall = listener
  holdChannel()
}

/** Node queues what it writes to a pipe, which a busy loop would pile up and a crash would lose. */
function writeThrough(name: 'stdout' | 'stderr', fd: number): void {
  const stream = new Writable({
    write(chunk, _encoding, done) {
      if (!isMuted) writeFileSync(fd, chunk)
      done()
    },
  })
  Object.defineProperty(process, name, { value: Object.assign(stream, { fd }), configurable: true })
}
