import { StorageError } from '../errors.ts'
import type { Extent, NamedFiles } from '../files.ts'

interface Trim {
  block: string
  keepers: string[]
}

/** What the store puts in the log. A command with a `request` id takes effect once, however often it comes. */
export type NamespaceCommand =
  /** Gives the new owner's id. */
  | { type: 'open'; request: string; era: string }
  /** Publishes an upload and closes it. */
  | { type: 'put'; request: string; owner: string; path: string; files: NamedFiles; overwrite: boolean }
  | { type: 'remove'; request: string; path: string; recursive: boolean }
  | { type: 'move'; request: string; from: string; to: string; overwrite: boolean }
  /** Closes an upload, unless a job has kept it. */
  | { type: 'abandon'; owner: string }
  /** Gives a ticket that is higher than every earlier trim's. */
  | { type: 'trim'; trims: Trim[] }

/**
 * Checks a command whose fields come from a client. One that made `Namespace.apply` throw would stop every
 * voter, and again at each restart, so it must never reach the log.
 */
export function wellFormed(command: NamespaceCommand): NamespaceCommand {
  if (hasItsFields(command)) return command
  throw new StorageError(
    'USAGE',
    `the store got a malformed ${command.type} request; use this version's client`,
  )
}

function hasItsFields(command: NamespaceCommand): boolean {
  switch (command.type) {
    case 'open':
      return areStrings(command.request, command.era)
    case 'put':
      return areStrings(command.request, command.owner, command.path) && isListOf(command.files, isNamedFile)
    case 'remove':
      return areStrings(command.request, command.path)
    case 'move':
      return areStrings(command.request, command.from, command.to)
    case 'abandon':
      return areStrings(command.owner)
    default:
      return false
  }
}

function isNamedFile(named: NamedFiles[number]): boolean {
  if (!Array.isArray(named)) return false
  const [name, file] = named
  return areStrings(name) && areCounts(file?.size) && isListOf(file.extents, isExtent)
}

function isExtent(extent: Extent): boolean {
  return areStrings(extent?.block) && areCounts(extent.offset, extent.length)
}

function isListOf<Item>(list: Item[], isItem: (item: Item) => boolean): boolean {
  return Array.isArray(list) && list.every(isItem)
}

function areStrings(...values: unknown[]): boolean {
  return values.every((value) => typeof value === 'string')
}

function areCounts(...values: number[]): boolean {
  return values.every((value) => Number.isSafeInteger(value) && value >= 0)
}
