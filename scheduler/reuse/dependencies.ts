// Whether a kept result still holds for a file. It does if the file has the same bytes wherever the task read it. Equal
// versions show that at no cost, and otherwise the bytes are read again, which is how a log that has grown is recognised.

import pLimit from 'p-limit'
import { Mac, type Reading, type Segment, type Stretch } from '../../jobs/index.ts'
import { digestInto } from '../../storage/index.ts'
import { type JobFile, pathOf, sourceOf } from '../files/source.ts'
import type { MapWork } from '../protocol.ts'

/** Node has four threads for files, and the peer's log needs one. */
const reading = pLimit(2)

/** What a task's result depends on, of one file. */
export interface Dependency {
  name: string
  /** The size that the file must have, if the task saw where it ends. */
  size?: number
  /** A stretch has no version if the file changed while the job ran. */
  stretches: (Stretch & { version?: string })[]
}

/** Brings the bytes of a file that is not read in place. */
export interface Stager {
  stage(file: number, position: number, length: number): Promise<Segment>
  signal: AbortSignal
}

export async function dependenciesOf(
  { files, split }: MapWork,
  readings: [file: number, Reading][],
): Promise<Dependency[]> {
  const reads = new Map(readings)
  const pieces = 'pieces' in split ? split.pieces : []
  const ends = new Map(pieces.toSorted((a, b) => a.end - b.end).map(({ file, end }) => [file, end]))
  const dependencies: Dependency[] = []
  for (const [index, file] of files) {
    const stretches = reads.get(index) ?? []
    const sawEnd = [ends.get(index) ?? 0, ...stretches.map(({ end }) => end)].some((end) => end >= file.size)
    dependencies.push(
      await withVersions({ name: file.name, size: sawEnd ? file.size : undefined, stretches }, file),
    )
  }
  return dependencies
}

/** Gives the dependencies with the versions that the files have now, or nothing if one no longer holds. */
export async function checkDependencies(
  dependencies: Dependency[],
  work: MapWork,
  inputs: Stager,
): Promise<Dependency[] | undefined> {
  const pairs = dependencies.map((dependency, at) => [dependency, ...work.files[at]] as const)
  if (!pairs.every(([dependency, , file]) => hasSizeFor(dependency, file))) return undefined
  const checked: Dependency[] = []
  for (const [dependency, index, file] of pairs) {
    const doubtful = dependency.stretches.filter(
      ({ start, end, version }) => version !== sourceOf(file).version(file, start, end),
    )
    const path = pathOf(file)
    const stage = async (position: number, length: number): Promise<Segment> =>
      path ? { path, offset: position, length } : inputs.stage(index, position, length)
    if (doubtful.length > 0 && !(await reading(() => haveSameBytes(doubtful, stage, inputs.signal))))
      return undefined
    checked.push(doubtful.length > 0 ? await withVersions(dependency, file) : dependency)
  }
  return checked
}

function hasSizeFor({ name, size, stretches }: Dependency, file: JobFile): boolean {
  if (name !== file.name) return false
  return size === undefined ? stretches.every(({ end }) => end < file.size) : size === file.size
}

/** To be called after the bytes were read. */
async function withVersions(dependency: Dependency, file: JobFile): Promise<Dependency> {
  const source = sourceOf(file)
  const isAsListed = (await source.isUnchanged?.(file)) ?? true
  const stretches = dependency.stretches.map((stretch) => ({
    ...stretch,
    version: isAsListed ? source.version(file, stretch.start, stretch.end) : undefined,
  }))
  return { ...dependency, stretches }
}

async function haveSameBytes(
  stretches: Stretch[],
  stage: (position: number, length: number) => Promise<Segment>,
  signal: AbortSignal,
): Promise<boolean> {
  if (stretches.some(({ mac }) => !mac)) return false
  for (const { start, end, mac: earlier } of stretches) {
    signal.throwIfAborted()
    const mac = new Mac(earlier)
    for (let position = start; position < end; ) {
      const segment = await stage(position, end - position)
      await digestInto(mac, segment)
      position += segment.length
    }
    if (mac.result() !== earlier) return false
  }
  return true
}
