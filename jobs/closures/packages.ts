// A task uses its own load of a package, yet the pipeline's function may have configured the planner's.
// So all that a step can reach of a package is compared with the baseline, and what has changed is sent along.

import type { OriginalVariable } from './baseline.ts'
import { differenceOf, forEachEdge, isVariable, type Reached, type Trail } from './edges.ts'
import { type Cell, type Contents, isObject } from './heap.ts'
import type { LoadedJob } from './loaded-job.ts'
import type { Site } from './outline.ts'
import type { Closure } from './recorder.ts'
import { packageStateRefusal } from './refusals.ts'

export interface ChangeSink {
  /** Runs a piece of the search later, so that it never recurses. */
  defer(search: () => void): void
  patch(changed: Reached): void
  assign(cell: Cell, trail: Trail): void
  /** For an object of the package's that cannot be compared, since it is opaque. */
  amend(value: object, trail: Trail): void
  sendGlobals(site: Site | undefined, trail: Trail): void
}

export class PackageChanges {
  private readonly inspected = new Set<unknown>()
  /** The objects and variables that have been found changed, to be looked for along a trail. */
  private readonly changed = new Set<unknown>()

  constructor(
    private readonly job: LoadedJob,
    private readonly originals: Map<Cell, OriginalVariable>,
    private readonly sink: ChangeSink,
  ) {}

  inspect(value: unknown, trail: Trail): void {
    const before = this.job.baseline.packaged(value)
    if (value === globalThis) this.sink.sendGlobals(undefined, trail)
    if (!before || this.inspected.has(value)) return
    this.inspected.add(value)
    if (before.kind === 'opaque') this.sink.amend(value as object, trail)
    else this.sink.defer(() => this.compare(value as object, before, trail))
  }

  inspectCell(cell: Cell, original: OriginalVariable, trail: Trail): void {
    if (this.inspected.has(cell)) return
    this.inspected.add(cell)
    const { job } = this
    if (Object.is(cell.value, original.value) && !job.baseline.isOwn(cell.value))
      this.inspect(cell.value, trail)
    else if (!job.isRemadeOnUse(cell, original)) {
      this.changed.add(trail.label)
      this.sink.assign(cell, trail)
    }
  }

  /** Makers of ids keep random bytes in stock, and tasks that each had a copy would all give the same ids. */
  checkBytes(bytes: Reached): void {
    const { baseline, script } = this.job
    if (baseline.has(bytes.value) && !baseline.packaged(bytes.value)) return
    for (let link: Trail | undefined = bytes; link; link = link.parent) {
      if (this.changed.has((link as Reached).value) || this.changed.has(link.label)) {
        throw packageStateRefusal(
          bytes,
          script,
          'its bytes may be random ones that no two tasks should share',
        )
      }
      if (isVariable(link.label) && link.label.author === 'job') return
    }
  }

  private compare(value: object, before: Contents, trail: Trail): void {
    const { baseline, heap, script } = this.job
    const contents = heap.contentsOf(value)
    let holdsOwn = false
    forEachEdge(contents, (child, edge, at) => {
      if (!isObject(child) || (contents.closure && edge === 'item')) return
      holdsOwn ||= baseline.isOwn(child)
      this.inspect(child, { parent: trail, label: typeof at === 'string' ? at : undefined })
    })
    if (contents.closure) this.compareCaptures(contents.closure, before, contents, trail)
    if (differenceOf(before, contents) === false && !(holdsOwn && contents.extensible)) return
    if (contents.kind === 'searchParams')
      throw packageStateRefusal(trail, script, 'it cannot be set in place')
    this.changed.add(value)
    this.sink.patch({ parent: trail.parent, label: trail.label, value, contents })
  }

  private compareCaptures(closure: Closure, before: Contents, now: Contents, parent: Trail): void {
    const { heap, script } = this.job
    closure.site.captures.forEach(({ variable: id }, at) => {
      const trail = { parent, label: script.outline.variables[id] }
      const cell = trail.label.boxed && heap.cellOf(heap.recorder.accessorOf(closure, id), id)
      const original = cell && this.originals.get(cell)
      if (cell && original) this.inspectCell(cell, original, trail)
      else if (Object.is(before.items[at], now.items[at])) this.inspect(now.items[at], trail)
      else throw packageStateRefusal(trail, script, 'it belongs to a function that had not yet returned')
    })
    this.sink.sendGlobals(closure.site, parent)
  }
}
