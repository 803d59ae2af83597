// Finds the columns that hold all of an output's pairs. Each task surveys its own pairs, and the planner adds up
// the findings, so that every part, an empty one too, has the same header or schema.

import type { Entries } from '../../plan.ts'
import { listNames } from '../columns.ts'
import { type Inferred, typeFor, unite, widen } from '../parquet/types.ts'
import { fieldsOf, isRecord, misfit, type Named, namesFor, noPlaceFor, type Table } from './columns.ts'

/** What is known of one column's type. For CSV it is always nothing. */
type Seen = Inferred | undefined

/** Where fields lie that have no names of their own. A `bare` value is one whose key is null. */
type Side = 'key' | 'value' | 'bare'

/** A member is absent until a pair has had such a key or value. */
export interface Findings {
  fields: Partial<Record<Side, Seen[]>>
  properties?: Entries<Seen>
  /** How many of those the first object had. */
  firstCount?: number
  hasNullValue: boolean
}

const MAX_COLUMNS = 20_000

export class Survey {
  private readonly fields: Findings['fields'] = {}
  private properties?: Map<string, Seen>
  private firstCount?: number
  private hasNullValue = false

  /** `names` are the user's own. `isTyped` has the columns' types inferred too. */
  constructor(
    private readonly checkField: (field: unknown) => void,
    private readonly names: readonly string[] | undefined,
    private readonly isTyped: boolean,
  ) {}

  /** Throws if no table could hold this pair with those before it, while its record is still known. */
  observe(key: unknown, value: unknown): void {
    const isObject = isRecord(value)
    const [keyFields, valueFields] = [fieldsOf(key), isObject ? [] : fieldsOf(value)]
    for (const field of keyFields) this.checkField(field)
    for (const field of isObject ? Object.values(value) : valueFields) this.checkField(field)
    const isPlain = !isObject && value !== null && value !== undefined
    if (this.names) {
      // Under given names, pairs may divide their fields between key and value in different ways.
      const width = keyFields.length + valueFields.length
      const { length } = this.names
      if (width > length || (width < length && key !== null && isPlain)) throw misfit(width, this.names)
      this.noteKeyWidth(keyFields.length)
    } else {
      if (key !== null) this.observeFields('key', keyFields)
      if (isPlain) this.observeFields(key === null ? 'bare' : 'value', valueFields)
    }
    if (isObject) this.observeProperties(value)
    else if (value === null) this.hasNullValue = true
  }

  findings(): Findings {
    const { fields, properties, firstCount, hasNullValue } = this
    return { fields, properties: properties && [...properties], firstCount, hasNullValue }
  }

  add({ fields, properties, firstCount, hasNullValue }: Findings): void {
    if (this.names) this.noteKeyWidth(fields.key?.length ?? 0)
    else for (const [side, found] of Object.entries(fields)) this.addFields(side as Side, found)
    if (properties) {
      const known = this.propertyMap()
      for (const [name, seen] of properties) known.set(name, unite(known.get(name), seen, name))
    }
    this.firstCount ??= firstCount
    this.hasNullValue ||= hasNullValue
  }

  table(): Table {
    const { key: keys = [] } = this.fields
    const properties = [...(this.properties ?? [])]
    const propertyNames = properties.map(([name]) => name)
    if (this.names) {
      const renames = renamesFor(propertyNames, this.names, keys.length, this.firstCount)
      return { names: [...this.names], keyWidth: keys.length, renames }
    }
    const lacksColumns = properties.length === 0 && (this.hasNullValue || (this.isTyped && keys.length === 0))
    const values = this.valueColumns(keys.length) ?? (lacksColumns ? [undefined] : [])
    const keyNames = namesFor('key', keys.length).map((name) => apartFrom(propertyNames, name))
    const seen = [...keys, ...values, ...properties.map(([, each]) => each)]
    return {
      names: [...keyNames, ...namesFor('value', values.length), ...propertyNames],
      types: this.isTyped ? seen.map((each) => typeFor(each)) : undefined,
      seenTypes: this.isTyped ? seen.map((each) => typeFor(each, 'json')) : undefined,
      keyWidth: keys.length,
      renames: [],
    }
  }

  /** In CSV a bare value may fill the key's columns too, as a row of totals does. */
  private valueColumns(keyWidth: number): Seen[] | undefined {
    const { value, bare } = this.fields
    if (bare && (this.isTyped || !value || bare.length !== keyWidth + value.length))
      this.addFields('value', bare)
    return this.fields.value
  }

  private noteKeyWidth(width: number): void {
    if (width > (this.fields.key?.length ?? 0)) this.fields.key = Array(width).fill(undefined)
  }

  private observeFields(side: Side, fields: readonly unknown[]): void {
    const known = this.fieldsOn(side, fields.length)
    if (!this.isTyped) return
    const stem = stemOf(side)
    for (let at = 0; at < fields.length; at++)
      known[at] = widen(known[at], fields[at], fields.length === 1 ? stem : `${stem}_${at + 1}`)
  }

  private addFields(side: Side, found: Seen[]): void {
    const known = this.fieldsOn(side, found.length)
    for (const [at, name] of namesFor(stemOf(side), found.length).entries())
      known[at] = unite(known[at], found[at], name)
  }

  private fieldsOn(side: Side, count: number): Seen[] {
    if (side !== 'key' && this.properties) throw objectsAmongOthers()
    this.fields[side] ??= Array(count).fill(undefined)
    const known = this.fields[side]
    if (known.length === count) return known
    throw new TypeError(
      `one ${stemOf(side)} has ${known.length} field(s) and another has ${count}, so no columns fit both; ` +
        'to keep a list in one column, put it in an object, such as { list }',
    )
  }

  private observeProperties(value: Named): void {
    const known = this.propertyMap()
    const names = Object.keys(value)
    if (names.some((name) => !known.has(name))) this.admit(new Set([...known.keys(), ...names]))
    for (const name of names)
      known.set(name, this.isTyped ? widen(known.get(name), value[name], name) : undefined)
    this.firstCount ??= names.length
  }

  private admit(properties: Set<string>): void {
    const { names, fields } = this
    if (names) {
      const strangers = [...properties].filter((name) => !names.includes(name))
      const free = names.slice(fields.key?.length).filter((name) => !properties.has(name))
      if (strangers.length > free.length) throw noPlaceFor(strangers[strangers.length - 1], names)
    }
    if (properties.size <= MAX_COLUMNS) return
    throw new TypeError(
      `the values have more properties than the ${MAX_COLUMNS} columns that an output may have; ` +
        "if their names are data, use a Map or output: 'jsonl'",
    )
  }

  private propertyMap(): Map<string, Seen> {
    if (this.fields.value || this.fields.bare) throw objectsAmongOthers()
    this.properties ??= new Map()
    return this.properties
  }
}

const stemOf = (side: Side): 'key' | 'value' => (side === 'key' ? 'key' : 'value')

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
function renamesFor(
  properties: string[],
  names: readonly string[],
  keyWidth: number,
  firstCount = 0,
): Entries<string> {
  const free = names.slice(keyWidth).filter((name) => !properties.includes(name))
  const renames: Entries<string> = []
  const left: string[] = []
  for (const property of properties.filter((each) => !names.includes(each))) {
    const at = free.findIndex((name) => folded(name) === folded(property))
    if (at < 0) left.push(property)
    else renames.push([property, free.splice(at, 1)[0]])
  }
  if (left.length > 0 && left.length !== free.length) throw noPlaceFor(left[0], names)
  // The order is that of the first value. Properties that came later have none.
  const late = left.find((property) => properties.indexOf(property) >= firstCount)
  if (left.length > 1 && late !== undefined) throw noPlaceFor(late, names)
  if (left.length > 1 && left.some((property) => /^(0|[1-9]\d*)$/.test(property))) {
    throw new TypeError(
      `the properties ${listNames(left)} cannot go to the columns ${listNames(free)} in order, since JavaScript puts ` +
        'names that are numbers first; give the columns the same names, or emit an array',
    )
  }
  return [...renames, ...left.map((property, at): [string, string] => [property, free[at]])]
}
