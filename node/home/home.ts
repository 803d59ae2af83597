import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** For all that mrpeer makes in a home or a peer's folder: the owner alone may look. */
export const PRIVATE_FOLDER = { recursive: true, mode: 0o700 }

export function homeDir(): string {
  return resolve(process.env.MRPEER_HOME || join(homedir(), '.mrpeer'))
}
