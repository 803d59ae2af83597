// Starts a script so that nothing of it outlives its attempt.

import { type ChildProcess, execFile, type SpawnOptions, spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, openSync } from 'node:fs'
import { Socket } from 'node:net'
import type { Readable, Writable } from 'node:stream'
import { promisify } from 'node:util'
import { CAN_REOPEN_SOCKETS } from '../../process/linux.ts'
import { lowerSession } from '../../process/priority.ts'

const { O_RDONLY, O_WRONLY, O_NONBLOCK } = constants
const STREAMS = ['stdin', 'stdout', 'stderr']
const UNBLOCK_MS = 20
/**
 * A task process serves many attempts, so a script has a process group of its own. This shell command reads
 * that group's id, and kills the group when its own stdin closes. We close it when the script is done, and the
 * system does if the task process dies.
 */
const GUARD = 'read -r group && { read -r _; kill -s KILL -- "-$group"; }'

export interface Subprocess {
  stdin: Writable
  stdout: Readable
  stderr: Readable
  exited: Promise<[code: number | null, signal: NodeJS.Signals | null]>
  /** Kills it, and whatever it has started. */
  kill(): Promise<void>
}

type Streams = Pick<Subprocess, 'stdin' | 'stdout' | 'stderr'>
type Start = (stdio: SpawnOptions['stdio']) => ChildProcess

/** It may create files whose paths begin with `pipePrefix`. */
export async function startSubprocess(
  [program, ...args]: string[],
  options: Pick<SpawnOptions, 'cwd' | 'env'>,
  pipePrefix: string,
): Promise<Subprocess> {
  // Without the task's environment it is not taken for one of the job's processes, and killed before it has acted.
  const guard = spawn('/bin/sh', ['-c', GUARD], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
    env: {},
  })
  await once(guard, 'spawn')
  const guardClosed = once(guard, 'close')
  const kill = async (): Promise<void> => {
    guard.stdin.destroy()
    await guardClosed
  }
  const start: Start = (stdio) => {
    const child = spawn(program, args, { ...options, stdio, detached: true })
    if (child.pid) guard.stdin.write(`${child.pid}\n`)
    lowerSession(child)
    return child
  }
  try {
    const connect = CAN_REOPEN_SOCKETS ? overSockets : overNamedPipes
    return { ...(await connect(start, pipePrefix)), kill }
  } catch (error) {
    await kill()
    throw error
  }
}

async function overSockets(start: Start): Promise<Omit<Subprocess, 'kill'>> {
  const child = start('pipe')
  const { stdin, stdout, stderr } = child as Streams
  return { stdin, stdout, stderr, ...(await started(child)) }
}

/** Node's own "pipes" are sockets, so these serve where a script could not reopen one as /dev/stdin or /dev/stderr. */
async function overNamedPipes(start: Start, prefix: string): Promise<Omit<Subprocess, 'kill'>> {
  const paths = STREAMS.map((name) => `${prefix}.${name}`)
  await promisify(execFile)('mkfifo', ['-m', '600', ...paths])
  const [input, output, errors] = paths.map((path) => ({
    read: openSync(path, O_RDONLY | O_NONBLOCK),
    write: openSync(path, O_WRONLY),
  }))
  const theirs = [input.read, output.write, errors.write]
  try {
    const { exited } = await started(start(theirs))
    // A script that opens /dev/stdin blocks until the pipe has a writer, and we may have closed our end by then.
    const unblocking = setInterval(() => unblockReaders(paths[0]), UNBLOCK_MS)
    void exited.then(() => clearInterval(unblocking))
    const stdout = new Socket({ fd: output.read, writable: false })
    const stderr = new Socket({ fd: errors.read, writable: false })
    return { stdin: new Socket({ fd: input.write, readable: false }), stdout, stderr, exited }
  } catch (error) {
    for (const fd of [input.write, output.read, errors.read]) closeSync(fd)
    throw error
  } finally {
    for (const fd of theirs) closeSync(fd)
  }
}

async function started(child: ChildProcess): Promise<Pick<Subprocess, 'exited'>> {
  await once(child, 'spawn')
  return { exited: once(child, 'exit') as Subprocess['exited'] }
}

/** Opens the pipe for writing and closes it again, which lets a reader's `open` return. */
function unblockReaders(path: string): void {
  try {
    closeSync(openSync(path, O_WRONLY | O_NONBLOCK))
  } catch {
    // Nothing reads it any more.
  }
}
