import type { NamedFiles } from '../files.ts'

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
  /** Closes an upload, unless a job has kept it. */
  | { type: 'abandon'; owner: string }
  /** Gives a ticket that is higher than every earlier trim's. */
  | { type: 'trim'; trims: Trim[] }
