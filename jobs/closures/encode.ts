// Writes a graph of values, functions included, as bytes. wire.ts has the layout.

import { ByteWriter } from '../codec/byte-writer.ts'
import { Refusal } from '../engine/faults.ts'
import type { OriginalVariable } from './baseline.ts'
import type { Aliases, Encoded, EncodeOptions } from './contract.ts'
import { globalLabel, type Reached, type Trail } from './edges.ts'
import { type Cell, type Contents, isObject, type Property, UNINITIALISED } from './heap.ts'
import { KIND_NAMES, type KindName } from './kinds.ts'
import type { LoadedJob } from './loaded-job.ts'
import { amendmentsOf } from './made-anew.ts'
import { Naming, StableNaming } from './naming.ts'
import type { Site } from './outline.ts'
import { PackageChanges } from './packages.ts'
import { hasIdentity, writePrimitive, writeTagged } from './primitives.ts'
import type { Closure } from './recorder.ts'
import { cannotTravel, firstUseRefusal, isSurelyUsed, patchRefusal } from './refusals.ts'
import { ACTIONS, Flag, Has, Instruction, packBlobs, Value, writeSized } from './wire.ts'

const DEFAULT_LARGE_BYTES = 32 * 1024
/**
 * A collection of this many items gets a segment of its own. A smaller one does not, since it may hold a large value
 * beside a small one that changes every round, and the large one would then be stored again each time.
 */
const SEGMENT_WIDTH = 32
/** The kinds that are written inside a segment. Functions and the like go in the main stream, and the segment refers to them. */
const DATA = new Set<Contents['kind']>(KIND_NAMES.slice(0, KIND_NAMES.indexOf('bound')))
const KIND_IDS = new Map(KIND_NAMES.map((name, id) => [name, id]))

type Label = Trail['label']

/** An object that has been created and is yet to be filled. */
interface Unfilled extends Reached {
  /** Its number in `Encoding.ids`. */
  id: number
}

class Stream {
  readonly writer = new ByteWriter()
  /** The instructions that remain to be written. */
  readonly pending: (Unfilled | (() => void))[] = []
  /** The values of the main stream that a segment has referred to, numbered in that order. */
  readonly outer = new Map<unknown, number>()
  firstId = 0
}

export function encode(job: LoadedJob, root: unknown, options: EncodeOptions): Encoded {
  const patch = job.runtime.findPatch()
  if (patch) throw patchRefusal(patch)
  return job.heap.withCells(() => new Encoding(job, options).run(root))
}

function isFlatArray({ kind, prototype, items, properties, weak }: Contents): boolean {
  if (kind !== 'array' || prototype !== Array.prototype || properties.length + weak.length > 0) return false
  return !items.some((item) => isObject(item) || typeof item === 'symbol')
}

class Encoding {
  private readonly main = new Stream()
  private segment?: Stream
  private readonly segments: Uint8Array[] = []
  /** What the main stream created counts from 0 up, and what segments created from ~0 down. */
  private readonly ids = new Map<unknown, number>()
  private mainCount = 0
  private segmentCount = 0
  /** Objects of which only some properties have been asked for so far, with their keys. */
  private readonly partial = new Map<unknown, Set<PropertyKey>>()
  private readonly globals = new Set<PropertyKey>()
  /** The parts of values that are made anew. A change that holds one must hold the twin's, and not a copy. */
  private readonly twinParts = new Set<unknown>()
  private readonly checkHidden: (value: unknown, trail: Trail) => void
  private readonly packages: PackageChanges
  private readonly baselineCells: Map<Cell, OriginalVariable>
  private readonly naming: Naming
  private readonly aliases: Aliases
  private readonly largeBytes: number

  constructor(
    private readonly job: LoadedJob,
    private readonly options: EncodeOptions,
  ) {
    this.naming = options.isForComparing ? new StableNaming(job) : new Naming(job)
    this.checkHidden = job.hidden.checker()
    this.baselineCells = job.baseline.cells()
    this.packages = new PackageChanges(job, this.baselineCells, {
      defer: (search) => this.main.pending.push(search),
      patch: (changed) => this.patch(changed),
      assign: (cell, trail) => this.assign(cell, trail),
      amend: (value, trail) => this.amend(value, trail),
      sendGlobals: (site, trail) => this.sendGlobals(site, trail),
    })
    this.aliases = (options.aliases ?? [])
      .filter(([, path]) => path)
      .sort((a, b) => b[1].length - a[1].length)
    this.largeBytes = options.largeBytes ?? DEFAULT_LARGE_BYTES
  }

  run(root: unknown): Encoded {
    const { main } = this
    this.value(main, root, undefined, undefined)
    for (const variable of this.job.runtime.changedEnvironment()) {
      main.writer.writeByte(Instruction.environment)
      for (const text of variable) this.value(main, text, undefined, undefined)
    }
    this.drain(main)
    return packBlobs([main.writer.written(), ...this.segments], this.largeBytes)
  }

  private drain(stream: Stream): void {
    for (const next of stream.pending) {
      if (typeof next === 'function') next()
      else this.fill(stream, Instruction.fill, next)
    }
    stream.writer.writeByte(Instruction.end)
  }

  // Values

  private value(stream: Stream, value: unknown, parent: Trail | undefined, label: Label): void {
    if (hasIdentity(value)) this.reference(stream, value, parent, label)
    else if (typeof value === 'string' && value.length >= this.largeBytes && !this.segment)
      this.inSegment(({ writer }) => writePrimitive(writer, value, this.aliases))
    else writePrimitive(stream.writer, value, this.aliases)
  }

  private reference(stream: Stream, value: object | symbol, parent: Trail | undefined, label: Label): void {
    const id = this.ids.get(value)
    if (id === undefined && this.isBareRow(value)) this.row(stream, value)
    else if (id === undefined) this.create(stream, value, parent, label)
    else if (stream !== this.main && ~id < stream.firstId) this.outer(stream, value, parent, label)
    else {
      this.seen(stream, id)
      if (this.partial.size === 0 || !this.partial.delete(value)) return
      const object = value as object
      this.main.pending.push({
        parent,
        label,
        value: object,
        id,
        contents: this.job.heap.contentsOf(object),
      })
    }
  }

  private isBareRow(value: unknown): value is unknown[] {
    const { heap, baseline, runtime } = this.job
    if (!heap.isRow(value) || this.twinParts.has(value) || Reflect.ownKeys(value).length !== value.length + 1)
      return false
    return (
      !baseline.packaged(value) && !runtime.paths.has(value) && this.options.externals?.(value) === undefined
    )
  }

  private row(stream: Stream, row: unknown[]): void {
    stream.writer.writeByte(Value.flatArray)
    this.list(stream, row, undefined, false)
    this.ids.set(row, this.nextId(stream))
  }

  private nextId(stream: Stream): number {
    return stream === this.main ? this.mainCount++ : ~this.segmentCount++
  }

  private seen({ writer, firstId }: Stream, id: number): void {
    writer.writeByte(id >= 0 ? Value.seen : Value.seenInSegment)
    writer.writeVarint(id >= 0 ? id : ~id - firstId)
  }

  private outer(segment: Stream, value: unknown, parent: Trail | undefined, label: Label): void {
    const index = segment.outer.get(value)
    segment.writer.writeByte(index === undefined ? Value.outer : Value.seenOuter)
    if (index !== undefined) segment.writer.writeVarint(index)
    else {
      segment.outer.set(value, segment.outer.size)
      this.value(this.main, value, parent, label)
    }
  }

  private inSegment(write: (segment: Stream) => void): void {
    const segment = new Stream()
    segment.firstId = this.segmentCount
    this.segment = segment
    this.main.writer.writeByte(Value.segment)
    write(segment)
    this.drain(segment)
    this.segments.push(segment.writer.written())
    this.segment = undefined
  }

  private create(stream: Stream, value: object | symbol, parent: Trail | undefined, label: Label): void {
    const { job } = this
    const token = isObject(value) ? this.options.externals?.(value) : undefined
    const isNamed = token !== undefined || job.runtime.paths.has(value) || job.baseline.packaged(value)
    const contents = isObject(value) && !isNamed ? job.heap.contentsOf(value) : undefined
    const isCopied =
      contents &&
      contents.kind !== 'opaque' &&
      !this.twinParts.has(value) &&
      !job.isMadeAnew(value as object, contents)
    if (stream !== this.main && !(isCopied && DATA.has(contents.kind)))
      this.outer(stream, value, parent, label)
    else if (!isCopied) this.refer(value, token, contents, { parent, label })
    else {
      const unfilled = { parent, label, value: value as object, id: 0, contents }
      if (this.segment || !this.isWide(contents)) this.copy(stream, unfilled)
      else this.inSegment((segment) => this.copy(segment, unfilled))
    }
  }

  private isWide({ kind, items, properties, bytes }: Contents): boolean {
    const isLong =
      items.length + properties.length >= SEGMENT_WIDTH || (bytes?.length ?? 0) >= this.largeBytes
    return isLong && DATA.has(kind)
  }

  private copy(stream: Stream, unfilled: Unfilled): void {
    const { writer } = stream
    const { kind, seed, items, closure } = unfilled.contents
    const isFlat = isFlatArray(unfilled.contents)
    writer.writeByte(isFlat ? Value.flatArray : closure ? Value.closure : Value.object)
    if (closure)
      writeSized(writer, JSON.stringify(items.flatMap((item, at) => (item === UNINITIALISED ? [at] : []))))
    else if (!isFlat) writer.writeByte(KIND_IDS.get(kind as KindName) as number)
    const named = closure ? [this.naming.site(closure), ...seed.slice(1)] : seed
    this.list(stream, isFlat ? items : named, unfilled, false)
    unfilled.id = this.nextId(stream)
    this.ids.set(unfilled.value, unfilled.id)
    if (!isFlat) stream.pending.push(unfilled)
    // Code from `new Function` has not been analysed, so it may use any global.
    if (kind === 'compiled') this.sendGlobals(undefined, unfilled)
  }

  /** Writes a value that is not copied. */
  private refer(value: object | symbol, token: unknown, contents: Contents | undefined, trail: Trail): void {
    const { baseline, runtime, script } = this.job
    const { writer, pending } = this.main
    this.checkHidden(value, trail)
    const runtimePath = runtime.paths.get(value)
    const registered = typeof value === 'symbol' ? Symbol.keyFor(value) : undefined
    if (token !== undefined) writeTagged(writer, Value.external, JSON.stringify(token))
    else if (registered !== undefined) writeTagged(writer, Value.registeredSymbol, registered)
    else if (runtimePath) writeTagged(writer, Value.runtime, JSON.stringify(runtimePath))
    // The job's own functions never go as twins, which would see the task's variables and not the planner's.
    else if (baseline.has(value) && contents?.closure?.site.author !== 'job') {
      writeTagged(writer, Value.twin, this.naming.twin(value))
      if (isObject(value) && !baseline.packaged(value) && !this.twinParts.has(value)) this.amend(value, trail)
    } else if (typeof value === 'symbol') {
      writer.writeByte(Value.symbol)
      this.value(this.main, value.description, undefined, undefined)
    } else {
      const message = cannotTravel(value, contents as Contents, trail, script)
      if (isSurelyUsed(value, trail)) throw new Refusal(message)
      writeTagged(writer, Value.standIn, message)
      writer.writeByte(Number(typeof value === 'function'))
    }
    this.ids.set(value, this.mainCount++)
    if (!isObject(value)) return
    if (baseline.packaged(value)) this.packages.inspect(value, trail)
    else pending.push(() => this.weakEntries(value, trail))
    if (value === globalThis) this.sendGlobals(undefined, trail)
  }

  // Instructions

  private amend(value: object, trail: Trail): void {
    const { main } = this
    main.pending.push(() => {
      const { given, changed, parts } = amendmentsOf(this.job, value, trail)
      for (const part of parts) this.twinParts.add(part)
      for (const used of this.job.usedPackagesOf(value)) this.packages.inspect(used, trail)
      for (const { holder, action, property, parent, label } of [...given, ...changed]) {
        main.writer.writeByte(Instruction.amend)
        // The step may also have a copy of the holder, under the number in `ids`. The twin takes a number of its own.
        writeTagged(main.writer, Value.twin, this.naming.twin(holder))
        this.mainCount++
        main.writer.writeByte(ACTIONS.indexOf(action))
        this.property(main, property, parent as Trail, label)
      }
    })
  }

  private fill(stream: Stream, instruction: number, unfilled: Unfilled): void {
    const { writer } = stream
    const { kind, prototype, items, bytes, properties, weak, extensible, closure } = unfilled.contents
    const isUsual =
      instruction === Instruction.fill &&
      prototype === (kind === 'array' ? Array.prototype : kind === 'object' && Object.prototype)
    const hasPrototype = !isUsual && kind !== 'proxy'
    if (bytes) this.packages.checkBytes(unfilled)
    writer.writeByte(instruction)
    this.seen(stream, unfilled.id)
    writer.writeByte(KIND_IDS.get(kind as KindName) ?? 0)
    writer.writeByte(
      (hasPrototype ? Has.prototype : 0) |
        (bytes ? Has.bytes : 0) |
        (properties.length > 0 ? Has.properties : 0) |
        (weak.length > 0 ? Has.weak : 0) |
        (extensible ? 0 : Has.noExtensions),
    )
    if (hasPrototype) this.value(stream, prototype, unfilled, undefined)
    if (!closure) this.list(stream, items, unfilled, kind === 'array')
    else if (instruction === Instruction.fill) this.captures(closure, unfilled)
    else writer.writeVarint(0)
    if (bytes) {
      writer.writeVarint(bytes.length)
      writer.write(bytes)
    }
    if (properties.length > 0) writer.writeVarint(properties.length)
    for (const property of properties) this.property(stream, property, unfilled, property.key)
    if (weak.length > 0) this.list(stream, weak, { parent: unfilled, label: '#private' }, false)
  }

  private list(
    stream: Stream,
    values: readonly unknown[],
    parent: Trail | undefined,
    isIndexed: boolean,
  ): void {
    stream.writer.writeVarint(values.length)
    for (let at = 0; at < values.length; at++)
      this.value(stream, values[at], parent, isIndexed ? at : undefined)
  }

  private property(stream: Stream, property: Property, parent: Trail, label: Label): void {
    const isAccessor = !('value' in property)
    stream.writer.writeByte(
      (property.writable ? Flag.writable : 0) |
        (property.enumerable ? Flag.enumerable : 0) |
        (property.configurable ? Flag.configurable : 0) |
        (isAccessor ? Flag.accessor : 0),
    )
    this.value(stream, property.key, parent, undefined)
    this.value(stream, isAccessor ? property.get : property.value, parent, label)
    if (isAccessor) this.value(stream, property.set, parent, label)
  }

  private weakEntries(key: object, trail: Trail): void {
    const { heap, baseline } = this.job
    const all = heap.weakEntriesOf(key)
    // The twins of a package's collections already have the twin of a top-level key.
    const entries = baseline.has(key) ? all.filter((_, at) => !baseline.packaged(all[at - (at % 2)])) : all
    if (entries.length === 0) return
    this.main.writer.writeByte(Instruction.weakEntries)
    this.value(this.main, key, undefined, undefined)
    this.list(this.main, entries, trail, false)
  }

  // Variables

  private captures(closure: Closure, unfilled: Unfilled): void {
    const { main, job } = this
    const { heap, script } = job
    const { captures } = closure.site
    main.writer.writeVarint(captures.length)
    captures.forEach(({ variable: id, keys, methods }, at) => {
      const variable = script.outline.variables[id]
      const value = unfilled.contents.items[at]
      const trail = { parent: unfilled, label: variable }
      const picked = methods?.length ? undefined : job.pick(value, keys, this.options.externals)
      if (value === UNINITIALISED) main.writer.writeByte(Value.undefined)
      else if (variable.boxed) this.box(heap.cellOf(heap.recorder.accessorOf(closure, id), id), trail)
      else if (picked) this.part(value as object, picked, trail)
      else this.value(main, value, unfilled, variable)
    })
    this.sendGlobals(closure.site, unfilled)
  }

  /** Writes an object that has only these properties, unless something else asks for more of it. */
  private part(value: object, properties: Property[], trail: Trail): void {
    const { writer, pending } = this.main
    const known = this.ids.get(value)
    if (known !== undefined) this.seen(this.main, known)
    else {
      for (const byte of [Value.object, KIND_IDS.get('object') as number, 0]) writer.writeByte(byte)
      this.ids.set(value, this.mainCount++)
      this.partial.set(value, new Set())
    }
    const sent = this.partial.get(value)
    for (const property of properties) {
      if (!sent || sent.has(property.key)) continue
      sent.add(property.key)
      pending.push(() => {
        writer.writeByte(Instruction.property)
        this.seen(this.main, this.ids.get(value) as number)
        this.property(this.main, { ...property, configurable: true }, trail, property.key)
      })
    }
  }

  private box(cell: Cell, trail: Trail): void {
    const { writer } = this.main
    const known = this.ids.get(cell)
    const original = this.baselineCells.get(cell)
    if (known !== undefined) {
      this.seen(this.main, known)
      return
    }
    const isTwin = original && (original.inPackage || this.job.isRemadeOnUse(cell, original))
    if (isTwin) {
      if (!original.inPackage && this.job.mayHaveChangedSinceMade(cell.value as object))
        throw firstUseRefusal(trail, this.job.script)
      writeTagged(writer, Value.twinBox, this.naming.twinBox(original))
    } else writer.writeByte(Value.box)
    this.ids.set(cell, this.mainCount++)
    if (!isTwin) this.assign(cell, trail)
    else if (original.inPackage) this.packages.inspectCell(cell, original, trail)
  }

  private assign(cell: Cell, trail: Trail): void {
    this.main.pending.push(() => {
      this.main.writer.writeByte(Instruction.assign)
      this.box(cell, trail)
      this.value(this.main, cell.value, trail.parent, trail.label)
    })
  }

  private sendGlobals(site: Site | undefined, parent: Trail): void {
    for (const key of this.job.runtime.globalsFor(site)) {
      const property = Reflect.getOwnPropertyDescriptor(globalThis, key)
      if (!property || this.globals.has(key)) continue
      this.globals.add(key)
      this.main.pending.push(() => {
        this.main.writer.writeByte(Instruction.global)
        this.main.writer.writeByte(Value.undefined)
        this.property(this.main, { ...property, key }, parent, site ? globalLabel(key, site.start) : key)
      })
    }
  }

  private patch(changed: Reached): void {
    const { main, ids } = this
    if (!ids.has(changed.value)) {
      main.writer.writeByte(Instruction.mention)
      this.value(main, changed.value, changed.parent, changed.label)
    }
    this.fill(main, Instruction.patch, { ...changed, id: ids.get(changed.value) as number })
  }
}
