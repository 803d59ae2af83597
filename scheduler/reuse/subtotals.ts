// The subtotals that a worker has kept of one reduce (jobs/reuse/subtotals.ts), and which regions they stand for.

import type { ReduceTask, Results, Segment, Subtotal } from '../../jobs/index.ts'
import { type FileToKeep, hashOfFile } from '../../storage/index.ts'
import type { Program } from '../table/spec.ts'
import type { KeptResults } from './kept-results.ts'
import { keyOfSubtotals } from './keys.ts'

/** With fewer maps, subtotals would spare a reduce next to nothing. */
export const LEAST_MAPS = 32
const USUAL_GROUP = 8
const LARGEST_GROUP = 32

/** In the manifest. */
interface KeptSubtotal extends Omit<Subtotal, 'path'> {
  /** Of the maps' outputs that it stands for. */
  digests: string[]
  hash: string
}

interface Group {
  from: number
  digests: string[]
  kept?: KeptSubtotal
}

export class Subtotals {
  private readonly byDigests: Map<string, KeptSubtotal>
  private readonly digests: Set<string>
  private groups: Group[] = []

  /** `ownKey` is the reduce's, without its maps. */
  static async load(results: KeptResults, ownKey: string, program: Program): Promise<Subtotals> {
    const key = keyOfSubtotals(ownKey)
    const { subtotals = [] } = (await results.find<{ subtotals: KeptSubtotal[] }>(key, program)) ?? {}
    const areSound = await Promise.all(subtotals.map(({ hash }) => results.verify(key, hash)))
    return new Subtotals(results, key, program, areSound.includes(false) ? [] : subtotals)
  }

  private constructor(
    private readonly results: KeptResults,
    private readonly key: string,
    private readonly program: Program,
    kept: KeptSubtotal[],
  ) {
    this.byDigests = new Map(kept.map((subtotal) => [subtotal.digests.join(), subtotal]))
    this.digests = new Set(kept.flatMap(({ digests }) => digests))
  }

  /** Whether some subtotal has this map output in it. It is of use only if the rest of its group is unchanged too. */
  mayCover(digest = ''): boolean {
    return this.digests.has(digest)
  }

  /**
   * Takes the digests of all the maps' outputs, and gives the maps that no subtotal stands for. A group ends where a digest
   * says so, and not at a fixed count, so a map that comes or goes changes one group.
   */
  divide(digests: string[]): Set<number> {
    this.groups = []
    let from = 0
    for (const [map, digest] of digests.entries()) {
      const isEnd =
        Number.parseInt(digest.slice(0, 4), 16) % USUAL_GROUP === 0 || map + 1 - from === LARGEST_GROUP
      if (!isEnd && map + 1 < digests.length) continue
      const own = digests.slice(from, map + 1)
      this.groups.push({ from, digests: own, kept: this.byDigests.get(own.join()) })
      from = map + 1
    }
    return new Set(
      this.groups.flatMap((group) => (group.kept ? [] : group.digests.map((_, at) => group.from + at))),
    )
  }

  /** The reduce's input, given a region for each of those maps. `maps` says whose each segment is, if it is one map's. */
  arrange(
    regionOf: (map: number) => Segment,
  ): Pick<ReduceTask, 'segments' | 'groups'> & { maps: (number | undefined)[] } {
    const { groups } = this
    const entries = groups.flatMap(({ from, digests, kept }): [number | undefined, Segment][] =>
      kept
        ? [
            [
              undefined,
              { path: this.results.cache.pathOf(this.key, kept.hash), offset: 0, length: kept.length },
            ],
          ]
        : digests.map((_, at) => [from + at, regionOf(from + at)]),
    )
    return {
      segments: entries.map(([, segment]) => segment),
      maps: entries.map(([map]) => map),
      groups: groups.map(({ digests, kept }) =>
        kept ? { count: 1, saved: kept.saved } : { count: digests.length },
      ),
    }
  }

  /** Keeps those that the reduce has made, with those that it has used. */
  async keep(made: NonNullable<Results['reduce']['subtotals']>): Promise<void> {
    const { results, key } = this
    const paths = new Map<string, string>()
    for (const [at, { path, ...subtotal }] of made) {
      const group = this.groups[at]
      group.kept = { ...subtotal, digests: group.digests, hash: await hashOfFile(path) }
      paths.set(group.kept.hash, path)
    }
    const subtotals = this.groups.flatMap(({ kept }) => kept ?? [])
    const files = subtotals.map(
      ({ hash, length }): FileToKeep => ({
        path: paths.get(hash) ?? results.cache.pathOf(key, hash),
        bytes: length,
        hash,
        isFinal: true,
      }),
    )
    await results.put(key, this.program, { subtotals }, files)
  }
}
