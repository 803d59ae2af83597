// A beacon is a file that proves that its process is alive: a Unix socket that it listens on, or a named pipe that it
// holds open for reading. The kernel closes it however the process dies, children do not inherit it, and unlike a port
// or a pid it means the same in every namespace.

import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { closeSync, constants, openSync } from 'node:fs'
import { lstat, mkdtemp, open, rm, symlink } from 'node:fs/promises'
import { connect, createServer } from 'node:net'
import { basename, dirname, join } from 'node:path'
import { promisify } from 'node:util'
import { REFUSES_ONLY_DEAD_SOCKETS } from '../../jobs/process/linux.ts'
import { codeOf } from '../errors.ts'

const { O_NONBLOCK, O_RDONLY, O_WRONLY } = constants
/** The least of the systems' limits. A longer path would be cut short without an error. */
const MAX_SOCKET_PATH_BYTES = 103
/** Only these errors prove a death. A frozen process's full backlog, for one, gives another. */
const NO_ONE_THERE = ['ECONNREFUSED', 'ENXIO', 'ENOENT', 'ENOTDIR', 'ENOTSOCK']

/** Gives a function that closes it. A socket is preferred, since only another program can make a pipe. */
export function openBeacon(path: string, asSocket = REFUSES_ONLY_DEAD_SOCKETS): Promise<() => void> {
  return asSocket ? withShortPath(path, listenOn) : holdPipe(path)
}

export async function isBeaconOpen(path: string): Promise<boolean> {
  const stats = await lstat(path).catch(() => undefined)
  return stats?.isFIFO()
    ? findsLife(openForWriting(path))
    : withShortPath(path, (short) => findsLife(connectTo(short)))
}

function findsLife(probe: Promise<void>): Promise<boolean> {
  return probe.then(
    () => true,
    (error) => !NO_ONE_THERE.includes(codeOf(error) ?? ''),
  )
}

async function holdPipe(path: string): Promise<() => void> {
  await promisify(execFile)('mkfifo', ['-m', '600', path])
  let fd: number | undefined = openSync(path, O_RDONLY | O_NONBLOCK)
  return () => {
    if (fd !== undefined) closeSync(fd)
    fd = undefined
  }
}

/** This fails at once if the pipe has no reader. */
async function openForWriting(path: string): Promise<void> {
  await (await open(path, O_WRONLY | O_NONBLOCK)).close()
}

async function listenOn(path: string): Promise<() => void> {
  const server = createServer((socket) => socket.destroy()).unref()
  await once(server.listen(path), 'listening')
  return () => server.close()
}

async function connectTo(path: string): Promise<void> {
  const socket = connect(path)
  await once(socket, 'connect').finally(() => socket.destroy())
}

async function withShortPath<T>(path: string, use: (shortPath: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(path) <= MAX_SOCKET_PATH_BYTES) return use(path)
  // Not TMPDIR, which may be just as long.
  const shortcut = await mkdtemp('/tmp/mrpeer-')
  try {
    await symlink(dirname(path), join(shortcut, 'to'))
    return await use(join(shortcut, 'to', basename(path)))
  } finally {
    await rm(shortcut, { recursive: true })
  }
}
