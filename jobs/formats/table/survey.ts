// Finds the columns that hold all of an output's pairs. Each task surveys its own pairs, and the planner adds up
// the findings, so that every part, an empty one too, has the same header or schema.

import { show } from '../../codec/index.ts'
import type { Entries } from '../../plan.ts'
import { listNames } from '../columns.ts'
import { type Inferred, typeFor, unite, widen } from '../parquet/types.ts'
import { fieldsOf, isNamed, misfit, type Named, namesFor, noPlaceFor, type Table } from './columns.ts'

/** What is known of one column's type. For CSV it is always nothing. */
type Seen = Inferred | undefined

/** A member is absent until a pair has had such a key or value. */
export interface Findings {
  keys?: Seen[]
  values?: Seen[]
  properties?: Entries<Seen>
  hasNullValue?: boolean
}

const MAX_COLUMNS = 20_000

export class Survey {
  private readonly fields: { key?: Seen[]; value?: Seen[] } = {}
  private properties?: Map<string, Seen>
  private hasNullValue = false

  /** `names` are the user's own. `isTyped` has the columns' types inferred too. */
  constructor(
    private readonly names: readonly string[] | undefined,
    private readonly isTyped: boolean,
  ) {}

  /** Throws if no table could hold this pair with those before it. */
  observe(key: unknown, value: unknown): void {
    if (isNamed(value)) this.observeProperties(value)
    else if (value === null) this.hasNullValue = true
    if (this.names) this.observeUnderNames(this.names, key, value)
    else {
      if (key !== null) this.observeFields('key', key)
      if (value !== null && value !== undefined && !isNamed(value)) this.observeFields('value', value)
    }
  }

  findings(): Findings {
    const { fields, properties, hasNullValue } = this
    return { keys: fields.key, values: fields.value, properties: properties && [...properties], hasNullValue }
  }

  add({ keys, values, properties, hasNullValue }: Findings): void {
    if (keys && this.names) this.noteKeyWidth(keys.length)
    else if (keys) this.addFields('key', keys)
    if (values) this.addFields('value', values)
    if (properties) {
      const known = this.propertyMap()
      for (const [name, seen] of properties) known.set(name, unite(known.get(name), seen, name))
    }
    this.hasNullValue ||= Boolean(hasNullValue)
  }

  table(): Table {
    const { key: keys = [], value } = this.fields
    const properties = [...(this.properties ?? [])]
    const propertyNames = properties.map(([name]) => name)
    if (this.names) {
      const renames = renamesFor(propertyNames, this.names, keys.length)
      return { names: [...this.names], keyWidth: keys.length, renames }
    }
    const lacksColumns = properties.length === 0 && (this.hasNullValue || (this.isTyped && keys.length === 0))
    const values = value ?? (lacksColumns ? [undefined] : [])
    const keyNames = namesFor('key', keys.length).map((name) => apartFrom(propertyNames, name))
    const seen = [...keys, ...values, ...properties.map(([, each]) => each)]
    return {
      names: [...keyNames, ...namesFor('value', values.length), ...propertyNames],
      types: this.isTyped ? seen.map((each) => typeFor(each)) : undefined,
      keyWidth: keys.length,
      renames: [],
    }
  }

  /** Under given names, pairs may divide their fields between key and value in different ways. */
  private observeUnderNames(names: readonly string[], key: unknown, value: unknown): void {
    if (key !== null) this.noteKeyWidth(fieldsOf(key).length)
    const width = fieldsOf(key).length + (isNamed(value) ? 0 : fieldsOf(value).length)
    // A null key's width is not known yet.
    const mayBeShort = key === null || isNamed(value) || fieldsOf(value).length === 0
    if (width > names.length || (width < names.length && !mayBeShort)) throw misfit(width, names)
  }

  private noteKeyWidth(width: number): void {
    if (width > (this.fields.key?.length ?? 0)) this.fields.key = Array(width).fill(undefined)
  }

  private observeFields(side: 'key' | 'value', item: unknown): void {
    const fields = fieldsOf(item)
    const known = this.fieldsOn(side, fields.length)
    if (!this.isTyped) return
    for (let at = 0; at < fields.length; at++)
      known[at] = widen(known[at], fields[at], fields.length === 1 ? side : `${side}_${at + 1}`)
  }

  private addFields(side: 'key' | 'value', found: Seen[]): void {
    const known = this.fieldsOn(side, found.length)
    for (const [at, name] of namesFor(side, found.length).entries())
      known[at] = unite(known[at], found[at], name)
  }

  private fieldsOn(side: 'key' | 'value', count: number): Seen[] {
    if (side === 'value' && this.properties) throw objectsAmongOthers()
    this.fields[side] ??= Array(count).fill(undefined)
    const known = this.fields[side]
    if (known.length === count) return known
    throw new TypeError(
      `one ${side} has ${known.length} field(s) and another has ${count}, so no columns fit both; ` +
        'to keep a list in one column, put it in an object, such as { list }',
    )
  }

  private observeProperties(value: Named): void {
    const known = this.propertyMap()
    for (const name of Object.keys(value)) {
      if (!known.has(name)) this.admit(name, known.size)
      known.set(name, this.isTyped ? widen(known.get(name), value[name], name) : undefined)
    }
  }

  private admit(property: string, count: number): void {
    if (this.names && count >= this.names.length) throw noPlaceFor(property, this.names)
    if (count < MAX_COLUMNS) return
    throw new TypeError(
      `${show(property)} is one more than the ${MAX_COLUMNS} columns that an output may have; ` +
        "if the properties' names are data, use a Map or output: 'jsonl'",
    )
  }

  private propertyMap(): Map<string, Seen> {
    if (this.fields.value) throw objectsAmongOthers()
    this.properties ??= new Map()
    return this.properties
  }
}

function objectsAmongOthers(): TypeError {
  return new TypeError(
    'some values are objects and some are not, so no columns fit both; make them all objects',
  )
}

/** Other tools ignore the case of a column's name. */
function apartFrom(taken: string[], name: string): string {
  return taken.some((other) => other.toLowerCase() === name) ? apartFrom(taken, `${name}_`) : name
}

/** `totalCents`, `total_cents` and `Total Cents` are one name. */
function folded(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, '')
}

/** A property with no column of its name goes to one of a like name. Those that are left go to the rest, in order. */
function renamesFor(properties: string[], names: readonly string[], keyWidth: number): Entries<string> {
  const free = names.slice(keyWidth).filter((name) => !properties.includes(name))
  const renames: Entries<string> = []
  const left: string[] = []
  for (const property of properties.filter((each) => !names.includes(each))) {
    const at = free.findIndex((name) => folded(name) === folded(property))
    if (at < 0) left.push(property)
    else renames.push([property, free.splice(at, 1)[0]])
  }
  if (left.length > 0 && left.length !== free.length) throw noPlaceFor(left[0], names)
  if (left.length > 1 && left.some((property) => /^(0|[1-9]\d*)$/.test(property))) {
    throw new TypeError(
      `the properties ${listNames(left)} cannot go to the columns ${listNames(free)} in order, since JavaScript puts ` +
        'names that are numbers first; give the columns the same names, or emit an array',
    )
  }
  return [...renames, ...left.map((property, at): [string, string] => [property, free[at]])]
}
