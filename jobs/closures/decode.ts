// Makes a graph of values again in a task. wire.ts has the layout.

import type { EventEmitter } from 'node:events'
import { type ByteReader, malformed } from '../codec/byte-reader.ts'
import { Decimal } from '../codec/decimal.ts'
import { Refusal } from '../engine/faults.ts'
import { type Path, PathFinder } from './baseline.ts'
import type { DecodeOptions } from './contract.ts'
import { isSameProperty } from './edges.ts'
import { type Heap, keysOf, type Property } from './heap.ts'
import { KIND_NAMES, KINDS, type KindName } from './kinds.ts'
import { resolveRuntimePath } from './runtime.ts'
import type { Script } from './script.ts'
import {
  ACTIONS,
  type Change,
  Flag,
  Has,
  Instruction,
  readBytes,
  readSized,
  unpackBlobs,
  Value,
} from './wire.ts'

const CONSTANTS = [undefined, null, false, true]
const NO_PROPERTIES: Property[] = []

/** The job's modules, as a task has loaded them. */
export interface Loaded {
  script: Script
  heap: Heap
  require: NodeJS.Require
}

interface Stream {
  reader: ByteReader
  /** How many objects earlier segments created. */
  firstId: number
  outer: unknown[]
}

interface Box {
  value: unknown
}

/** What a fill or a patch gives an object. */
interface Filling {
  kind: KindName
  has: number
  prototype: unknown
  items: unknown[]
  bytes: Uint8Array | undefined
  properties: Property[]
  weak: unknown[] | undefined
}

export function decode(loaded: Loaded, bytes: Uint8Array, options: DecodeOptions): unknown {
  return new Decoding(loaded, bytes, options).run()
}

class Decoding {
  private readonly blobs: Iterator<ByteReader>
  private readonly main: Stream
  private readonly objects: unknown[] = []
  private readonly segmentObjects: unknown[] = []
  private readonly binders = new Map<unknown, (values: unknown[]) => void>()
  /** Each stand-in, with the function that refuses its use. */
  private readonly standIns = new Map<unknown, () => never>()
  /** Objects that got some properties early. A fill removes those first, so that the keys end up in their original order. */
  private readonly partial = new Set<unknown>()
  /** Changes to twins wait until the end, since a path to another twin may lead through what they replace. */
  private readonly changes: (() => void)[] = []
  /** These come last, since a setter may run the job's code, which must find its variables set. */
  private readonly amendments: (() => void)[] = []
  private readonly twins: PathFinder

  constructor(
    private readonly loaded: Loaded,
    bytes: Uint8Array,
    private readonly options: DecodeOptions,
  ) {
    this.blobs = unpackBlobs(bytes, options.readValue).values()
    this.main = this.nextStream()
    this.twins = new PathFinder(loaded.heap)
  }

  run(): unknown {
    const root = this.stream(this.main)
    for (const change of [...this.changes, ...this.amendments]) change()
    return root
  }

  private nextStream(): Stream {
    return { reader: this.blobs.next().value, firstId: this.segmentObjects.length, outer: [] }
  }

  private stream(stream: Stream): unknown {
    const root = this.value(stream)
    for (
      let instruction = stream.reader.byte();
      instruction !== Instruction.end;
      instruction = stream.reader.byte()
    ) {
      this.instruction(stream, instruction, this.value(stream) as object)
    }
    return root
  }

  // Values

  private value(stream: Stream): unknown {
    const { reader } = stream
    const tag = reader.byte()
    switch (tag) {
      case Value.integer:
        return reader.varint()
      case Value.float:
        return reader.bytes.readDoubleLE(reader.take(8))
      case Value.bigint:
        return BigInt(readSized(reader))
      case Value.decimal:
        return new Decimal(readSized(reader))
      case Value.string:
        return readSized(reader)
      case Value.aliased: {
        const path = this.pathOfAlias(readSized(reader))
        return this.list(stream).join(path)
      }
      case Value.seen:
        return this.objects[reader.varint()]
      case Value.seenInSegment:
        return this.segmentObjects[stream.firstId + reader.varint()]
      case Value.outer:
        return stream.outer[stream.outer.push(this.value(this.main)) - 1]
      case Value.seenOuter:
        return stream.outer[reader.varint()]
      case Value.segment:
        return this.stream(this.nextStream())
    }
    if (tag < CONSTANTS.length) return CONSTANTS[tag]
    const created = this.create(stream, tag)
    ;(stream === this.main ? this.objects : this.segmentObjects).push(created)
    return created
  }

  private list(stream: Stream): unknown[] {
    const values: unknown[] = []
    for (let count = stream.reader.varint(); count > 0; count--) values.push(this.value(stream))
    return values
  }

  private pathOfAlias(name: string): string {
    const alias = this.options.aliases?.find(([other]) => other === name)
    if (!alias) throw new Refusal(`The step uses the path of ${name}, which this task does not have`)
    return alias[1]
  }

  private create(stream: Stream, tag: number): unknown {
    const { reader } = stream
    switch (tag) {
      case Value.object: {
        const kind = KIND_NAMES[reader.byte()]
        const seed = this.list(stream)
        // Wrapping a stand-in would count as using it.
        if (kind === 'bound' || kind === 'promisified') seed[0] = this.standIns.get(seed[0]) ?? seed[0]
        return KINDS[kind].create(...seed)
      }
      case Value.flatArray:
        return this.list(stream)
      case Value.closure:
        return this.closure(JSON.parse(readSized(reader)), this.list(stream))
      case Value.symbol:
        return Symbol(this.value(stream) as string | undefined)
      case Value.registeredSymbol:
        return Symbol.for(readSized(reader))
      case Value.runtime: {
        const path = JSON.parse(readSized(reader))
        const missing = `This peer's Node has no ${path.slice(1).join('.')}; run the same version on every peer`
        return resolveRuntimePath(path, this.loaded.require) ?? this.standIn(missing, true)
      }
      case Value.twin:
        return this.twin(JSON.parse(readSized(reader)))
      case Value.external:
        return this.options.externals?.(JSON.parse(readSized(reader)))
      case Value.standIn:
        return this.standIn(readSized(reader), reader.byte() === 1)
      case Value.box:
        return { value: undefined }
      case Value.twinBox:
        return this.twinBox(JSON.parse(readSized(reader)))
      default:
        throw malformed()
    }
  }

  private closure(uninitialised: number[], [siteId, superObject, ...fieldKeys]: unknown[]): object {
    const { script } = this.loaded
    const [bind, make] = script.factory(siteId as number, uninitialised)()
    let made = make(fieldKeys)
    // A method is compiled inside an object literal, and `super` in it means that object's prototype.
    if (script.outline.sites[siteId as number].form === 'method') {
      made = Object.setPrototypeOf(made, superObject as object | null).method
    }
    this.binders.set(made, bind)
    return made
  }

  private twin([path, type, siteId]: [Path, string, number | null]): unknown {
    const twin = this.twins.find(path)
    const twinSiteId = this.loaded.heap.recorder.closures.get(twin as object)?.siteId ?? null
    const isAlike = twin !== null && typeof twin === type && twinSiteId === siteId
    return isAlike ? twin : this.standIn(this.differentLoad(path), type === 'function')
  }

  private twinBox([id, path]: [number, Path | null]): Box {
    const { recorder } = this.loaded.heap
    const closure = path ? recorder.closures.get(this.twins.find(path) as object) : undefined
    if (path && !closure?.site.captures.some(({ variable }) => variable === id))
      throw new Refusal(this.differentLoad(path))
    const access = recorder.accessorOf(closure, id)
    return {
      get value() {
        return access(id)
      },
      set value(value) {
        access(~id, value)
      },
    }
  }

  private differentLoad([root]: Path): string {
    const { script } = this.loaded
    const variable = typeof root === 'number' ? script.outline.variables[root] : undefined
    const name = variable ? `${variable.name} (${script.lineOf(variable.position)})` : root
    return `The top-level value ${name} is made anew in each task, and here it came out in another shape; make it the same way on every peer`
  }

  /** A proxy on which every operation is refused. */
  private standIn(message: string, isFunction: boolean): object {
    const refuse = (): never => {
      const refusal = new Refusal(message)
      this.options.onRefusal?.(refusal)
      throw refusal
    }
    const standIn = new Proxy(isFunction ? class {} : {}, new Proxy({}, { get: () => refuse }))
    this.standIns.set(standIn, refuse)
    return standIn
  }

  // Instructions

  private instruction(stream: Stream, instruction: number, subject: object): void {
    switch (instruction) {
      case Instruction.fill:
        this.fill(subject, this.filling(stream), this.partial.has(subject))
        break
      case Instruction.patch: {
        const filling = this.filling(stream)
        this.changes.push(() => this.fill(subject, filling, true))
        break
      }
      case Instruction.property:
        this.define(subject, this.property(stream))
        this.partial.add(subject)
        break
      case Instruction.assign: {
        const value = this.value(stream)
        this.changes.push(() => Reflect.set(subject, 'value', value))
        break
      }
      case Instruction.amend: {
        const action = ACTIONS[stream.reader.byte()]
        const property = this.property(stream)
        this.amendments.push(() => this.amend(subject, action, property))
        break
      }
      case Instruction.weakEntries:
        addWeakEntries(subject, this.list(stream))
        break
      case Instruction.global: {
        const property = this.property(stream)
        this.changes.push(() => Reflect.defineProperty(globalThis, property.key, property))
        break
      }
      case Instruction.environment: {
        const value = this.value(stream)
        if (value === undefined) delete process.env[String(subject)]
        else process.env[String(subject)] = String(value)
      }
    }
  }

  private filling(stream: Stream): Filling {
    const { reader } = stream
    const kind = KIND_NAMES[reader.byte()]
    const has = reader.byte()
    return {
      kind,
      has,
      prototype: has & Has.prototype ? this.value(stream) : undefined,
      items: this.list(stream),
      bytes: has & Has.bytes ? readBytes(reader, reader.varint()) : undefined,
      properties: has & Has.properties ? this.properties(stream) : NO_PROPERTIES,
      weak: has & Has.weak ? this.list(stream) : undefined,
    }
  }

  private properties(stream: Stream): Property[] {
    const properties: Property[] = []
    for (let count = stream.reader.varint(); count > 0; count--) properties.push(this.property(stream))
    return properties
  }

  private property(stream: Stream): Property {
    const flags = stream.reader.byte()
    const key = this.value(stream) as Property['key']
    const enumerable = (flags & Flag.enumerable) > 0
    const configurable = (flags & Flag.configurable) > 0
    const value = this.value(stream)
    if (!(flags & Flag.accessor))
      return { key, value, writable: (flags & Flag.writable) > 0, enumerable, configurable }
    return {
      key,
      get: value as Property['get'],
      set: this.value(stream) as Property['set'],
      enumerable,
      configurable,
    }
  }

  private fill(target: object, filling: Filling, replaces: boolean): void {
    const { kind, has, prototype, items, bytes, properties, weak } = filling
    if (has & Has.prototype) Object.setPrototypeOf(target, prototype as object | null)
    if (replaces || kind === 'error')
      for (const key of keysOf(target, kind)) Reflect.deleteProperty(target, key)
    if (typeof target === 'function') this.binders.get(target)?.(items)
    else KINDS[kind].fill?.(target, items)
    if (bytes) KINDS[kind].bytes?.(target).set(bytes)
    const isPlain = kind === 'object' && !(has & Has.prototype) && this.standIns.size === 0
    for (const property of properties) {
      const { key, value, writable, enumerable, configurable } = property
      // Assigning is several times as quick, and does the same if no prototype has the key.
      if (isPlain && writable && enumerable && configurable && !(key in target))
        (target as { [key: PropertyKey]: unknown })[key] = value
      else this.define(target, property)
    }
    if (weak) addWeakEntries(target, weak)
    if (has & Has.noExtensions) Object.preventExtensions(target)
  }

  private amend(twin: object, action: Change['action'], property: Property): void {
    const { recorder } = this.loaded.heap
    const { value } = property
    const key: unknown = property.key
    if (action === 'define') this.define(twin, property)
    else if (action === 'set') Reflect.set(twin, property.key, value)
    else if (action === 'delete') Reflect.deleteProperty(twin, property.key)
    else if (action === 'assign')
      recorder.accessorOf(recorder.closures.get(twin), Number(key))(~Number(key), value)
    else if (action === 'refill') KINDS[key as KindName].fill?.(twin, value)
    else if (action === 'overwrite') KINDS[key as KindName].bytes?.(twin).set(value)
    else if (action === 'enter') addWeakEntries(twin, [key, value])
    else if (action === 'inherit') Object.setPrototypeOf(twin, value)
    else (twin as EventEmitter)[action](property.key, value)
  }

  private define(target: object, property: Property): void {
    const { key, enumerable, configurable } = property
    const refuse = this.standIns.get(property.value)
    const current = Reflect.getOwnPropertyDescriptor(target, key)
    if (refuse && current?.configurable !== false) {
      const set = (value: unknown): boolean => Reflect.defineProperty(target, key, { value, writable: true })
      Object.defineProperty(target, key, { get: refuse, set, enumerable, configurable })
      return
    }
    const isAlike =
      current?.writable === property.writable &&
      current?.enumerable === enumerable &&
      current?.configurable === configurable
    if (!isAlike || !isSameProperty(current, property)) Object.defineProperty(target, key, property)
  }
}

function addWeakEntries(key: object, entries: unknown[]): void {
  for (let at = 0; at < entries.length; at += 2) {
    const holder = entries[at]
    if (holder instanceof WeakSet) holder.add(key)
    else (holder as WeakMap<object, unknown>).set(key, entries[at + 1])
  }
}
