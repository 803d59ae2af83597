import { once } from 'node:events'
import { mkdtemp, rm, symlink } from 'node:fs/promises'
import { connect, createServer, type Server } from 'node:net'
import { basename, dirname, join } from 'node:path'
import { codeOf } from '../errors.ts'

// A beacon is a listening Unix socket, and so proof that its process lives. The kernel puts it out at any
// death, children do not inherit it, and unlike a port or a pid it means the same in every namespace.

/** The least of the systems' limits. A longer path would be cut short without an error. */
const MAX_SOCKET_PATH_BYTES = 103

export function lightBeacon(path: string): Promise<Server> {
  return withShortPath(path, async (shortPath) => {
    const server = createServer((socket) => socket.destroy()).unref()
    await once(server.listen(shortPath), 'listening')
    return server
  })
}

export function isBeaconLit(path: string): Promise<boolean> {
  return withShortPath(path, async (shortPath) => {
    const socket = connect(shortPath)
    try {
      await once(socket, 'connect')
      return true
    } catch (error) {
      // Only these prove a death. A frozen process's full backlog, for one, does not.
      return !['ECONNREFUSED', 'ENOENT', 'ENOTDIR'].includes(codeOf(error) ?? '')
    } finally {
      socket.destroy()
    }
  })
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
