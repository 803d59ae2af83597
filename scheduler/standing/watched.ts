// What a watch sees of its input. `mrpeer run --watch` looks in the same way as a master does.

import { open, stat } from 'node:fs/promises'
import { decoderNameOf } from '../../jobs/index.ts'
import { mapConcurrently, type Namespace, parseLocation, splitGlob } from '../../storage/index.ts'
import { SchedulerError } from '../errors.ts'
import { listInput, type Paths } from '../files/input.ts'
import { isWithin, type OutputTarget } from '../files/sink.ts'
import { hasHalfLine, type JobFile, versionOf } from '../files/source.ts'
import { keyOf } from '../reuse/keys.ts'
import type { Place } from '../table/standing.ts'

/** A file that has been left alone for this long is taken to be finished, even if it lacks a last line end. */
const FINISHED_AFTER_MS = 60_000
const LINE_FEED = 10
const FILES_AT_ONCE = 16
const FOLDER_POLL_MS = 200
/** Each look at S3 is paid for. */
const S3_POLL_MS = 5000
/** Looking takes no more than about a tenth of the time, however many files there are. */
const REST_FACTOR = 10

export interface Sight {
  files: JobFile[]
  /** It changes whenever a run would read something else. */
  inputHash: string
}

/** Refuses input that lies within the output, which a run would leave out and then replace. */
export function placesRead({ sources, output }: Paths): Place[] {
  const patterns = sources.filter((source) => typeof source === 'string')
  return patterns.map((pattern) => {
    const glob = splitGlob(pattern)
    const place = placeOf(glob ? glob.base || '.' : pattern)
    if (!isInOutput(place, output)) return place
    throw new SchedulerError(
      'USAGE',
      `${output.name} holds the job's input ${pattern}; use another output path`,
    )
  })
}

export async function look(paths: Paths, namespace: Namespace): Promise<Sight> {
  const listed = await listInput(paths, namespace, (file) => isOwnOutput(file, paths.output))
  const files = await mapConcurrently(listed, FILES_AT_ONCE, asGrowing)
  return {
    files,
    inputHash: keyOf(files.map((file) => [file.name, file.size, versionOf(file), hasHalfLine(file)])),
  }
}

/** How long to wait before the next look, if nothing says that the input has changed. */
export function pollMs(watched: Place[], lookMs: number): number {
  const kinds = watched.map(({ kind }) => kind)
  const leastMs = kinds.includes('s3') ? S3_POLL_MS : FOLDER_POLL_MS
  return Math.max(leastMs, REST_FACTOR * lookMs)
}

/** False if a folder was replaced while it was listed, as another watch's output is, so that the list may mix two versions. */
export async function isOneVersion(files: JobFile[]): Promise<boolean> {
  const areThere = await mapConcurrently(files, FILES_AT_ONCE, async (file) =>
    file.source === 'folder' ? (await stat(file.path).catch(() => undefined))?.ino === file.inode : true,
  )
  return !areThere.includes(false)
}

export function isOwnOutput(file: JobFile, output: OutputTarget): boolean {
  return isInOutput(
    file.source === 'folder' ? { kind: 'folder', path: file.path } : placeOf(file.name),
    output,
  )
}

function isInOutput({ kind, path }: Place, output: OutputTarget): boolean {
  return kind === output.kind && isWithin(path, output.path)
}

function placeOf(text: string): Place {
  const { kind, path } = parseLocation(text)
  return { kind: kind === 'local' || kind === 'shared' ? 'folder' : kind, path }
}

/** A file in the store or in S3 appears whole, so only one in a folder can be half written. */
async function asGrowing(file: JobFile): Promise<JobFile> {
  if (file.source !== 'folder') return file
  // Any other format that has no lines only costs one run more, which finds its result kept.
  const mayHaveLines = !decoderNameOf(file.name) && !file.name.endsWith('.parquet')
  const isRecent = mayHaveLines && file.size > 0 && Date.now() - file.modifiedMs < FINISHED_AFTER_MS
  return {
    ...file,
    growth: { hasHalfLine: isRecent && (await lastByteOf(file.path, file.size)) !== LINE_FEED },
  }
}

async function lastByteOf(path: string, size: number): Promise<number> {
  const file = await open(path)
  const { buffer } = await file.read(Buffer.alloc(1), 0, 1, size - 1).finally(() => file.close())
  return buffer[0]
}
