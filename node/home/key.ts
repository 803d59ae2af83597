import { randomBytes, randomUUID } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { fromString, toString as toText } from 'uint8arrays'
import { codeOf, MrpeerError } from '../errors.ts'
import { homeDir, PRIVATE_FOLDER } from './home.ts'

const KEY_BYTES = 32
const KEY_TEXT = /^[0-9a-f]{64}$/i

let concealed: string | undefined

/** Takes MRPEER_KEY out of the environment, which child processes inherit and a job under --sequential shares. */
export function concealKey(): void {
  concealed = process.env.MRPEER_KEY
  delete process.env.MRPEER_KEY
}

/** A descriptor of a file that has no name and holds the concealed key, by which a child can be given it. */
export function openConcealedKey(): number | undefined {
  if (!concealed) return undefined
  const path = join(homeDir(), `key.${randomUUID()}`)
  writeFileSync(path, concealed, { mode: 0o600 })
  try {
    return openSync(path, 'r')
  } finally {
    rmSync(path)
  }
}

/** Whether the environment gives a key, which then takes the place of the home's. */
export function isKeyGiven(): boolean {
  const { MRPEER_KEY = concealed, MRPEER_KEY_FILE } = process.env
  return Boolean(MRPEER_KEY || MRPEER_KEY_FILE)
}

/** The key from MRPEER_KEY, else MRPEER_KEY_FILE, else the home, where `create` makes one if need be. */
export function loadKey({ create }: { create: boolean }): Uint8Array {
  const { MRPEER_KEY = concealed, MRPEER_KEY_FILE } = process.env
  if (MRPEER_KEY) return parseKey(MRPEER_KEY, 'MRPEER_KEY')
  // The variable is named and not its value, which may be a key that was put in the wrong variable.
  if (MRPEER_KEY_FILE) return readKey(MRPEER_KEY_FILE, 'The file that MRPEER_KEY_FILE names')

  const path = join(homeDir(), 'key')
  if (!existsSync(path)) {
    if (!create) {
      throw new MrpeerError(
        'NO_CLUSTER',
        `There is no cluster key in ${homeDir()}: start a cluster with "mrpeer up 3", or set MRPEER_KEY to what "mrpeer key" prints on a peer's machine`,
      )
    }
    createKey(path)
  }
  return readKey(path, path)
}

export function formatKey(key: Uint8Array): string {
  return toText(key, 'hex')
}

function parseKey(text: string, source: string): Uint8Array {
  if (!KEY_TEXT.test(text.trim())) {
    throw new MrpeerError(
      'USAGE',
      `${source} does not hold a cluster key: it must be the 64 hex digits that "mrpeer key" prints`,
    )
  }
  return fromString(text.trim().toLowerCase(), 'hex')
}

function readKey(path: string, source: string): Uint8Array {
  let text: string
  try {
    text = readFileSync(path, 'utf8')
  } catch (error) {
    throw new MrpeerError(
      'USAGE',
      `${source} cannot be read (${codeOf(error)}): check that it exists and is yours`,
    )
  }
  return parseKey(text, source)
}

/**
 * A hard link appears with its content and never replaces a file, so peers that start together get the same
 * key.
 */
function createKey(path: string): void {
  mkdirSync(dirname(path), PRIVATE_FOLDER)
  const draft = `${path}.${randomUUID()}`
  try {
    writeFileSync(draft, `${formatKey(randomBytes(KEY_BYTES))}\n`, { mode: 0o600, flush: true })
    linkSync(draft, path)
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error
  } finally {
    rmSync(draft, { force: true })
  }
}
