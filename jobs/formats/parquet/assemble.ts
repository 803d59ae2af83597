// Puts nested values together again from their leaves, by the levels that Dremel gives each entry.

import type { SchemaTree } from 'hyparquet'
import type { Leaf } from './leaf.ts'

type Read<Value = unknown> = () => Value

/** How many nodes down to this one may be absent, and how many repeat. */
interface Depth {
  definition: number
  repetition: number
}

const isRepeated = ({ element }: SchemaTree): boolean => element.repetition_type === 'REPEATED'

/** Makes functions that each read the next value of one node of the schema. */
export class Assembler {
  constructor(private readonly leaves: Map<SchemaTree, Leaf>) {}

  struct(fields: SchemaTree[], depth: Depth = { definition: 0, repetition: 0 }): Read<object> {
    const names = fields.map(({ element }) => element.name)
    const reads = fields.map((field) => this.field(field, depth))
    // Each copy already has every field as its own property, so even one named `__proto__` can be assigned.
    const blank: Record<string, unknown> = Object.fromEntries(names.map((name) => [name, null]))
    return () => {
      const struct = { ...blank }
      for (let index = 0; index < names.length; index++) struct[names[index]] = reads[index]()
      return struct
    }
  }

  private field(node: SchemaTree, above: Depth): Read {
    if (isRepeated(node)) return this.repeated(node, above, (depth) => this.value(node, depth))
    if (node.element.repetition_type === 'REQUIRED') return this.value(node, above)
    const definition = above.definition + 1
    const read = this.value(node, { ...above, definition })
    const leaves = this.leavesOf(node)
    const [first] = leaves
    return () => (first.definition < definition ? absent(leaves, null) : read())
  }

  private repeated<Item>(node: SchemaTree, above: Depth, itemAt: (depth: Depth) => Read<Item>): Read<Item[]> {
    const definition = above.definition + 1
    const repetition = above.repetition + 1
    const read = itemAt({ definition, repetition })
    const leaves = this.leavesOf(node)
    const [first] = leaves
    return () => {
      if (first.definition < definition) return absent(leaves, [])
      const items = [read()]
      while (first.repetition === repetition) items.push(read())
      return items
    }
  }

  /** The value of a node that is there. */
  private value(node: SchemaTree, depth: Depth): Read {
    const leaf = this.leaves.get(node)
    if (leaf) return () => leaf.take()
    const { element, children } = node
    const [inner] = children
    const kind =
      children.length === 1 && isRepeated(inner) && (element.logical_type?.type ?? element.converted_type)
    if (kind === 'LIST') return this.list(node, depth)
    const isMap = kind === 'MAP' || kind === 'MAP_KEY_VALUE'
    // A map may have no field for values, and is then a list of its keys, as in pyarrow. Spark refuses it.
    if (isMap && inner.children.length === 1)
      return this.repeated(inner, depth, (entry) => this.field(inner.children[0], entry))
    return isMap && inner.children.length === 2 ? this.map(inner, depth) : this.struct(children, depth)
  }

  /** Older writers repeat the element itself, where newer ones repeat a wrapper around it. */
  private list({ element, children: [inner] }: SchemaTree, above: Depth): Read {
    const [item, ...others] = inner.children
    const isWrapper =
      item &&
      others.length === 0 &&
      !isRepeated(item) &&
      !['array', `${element.name}_tuple`].includes(inner.element.name)
    return this.repeated(inner, above, (depth) =>
      isWrapper ? this.field(item, depth) : this.value(inner, depth),
    )
  }

  private map(entry: SchemaTree, above: Depth): Read {
    const readEntries = this.repeated(entry, above, (depth): Read<[unknown, unknown]> => {
      const [key, value] = entry.children.map((child) => this.field(child, depth))
      return () => [key(), value()]
    })
    return () => new Map(readEntries())
  }

  private leavesOf(node: SchemaTree): Leaf[] {
    const leaf = this.leaves.get(node)
    return leaf ? [leaf] : node.children.flatMap((child) => this.leavesOf(child))
  }
}

/** A null or an empty list has one entry in every leaf below it. */
function absent<Value>(leaves: Leaf[], value: Value): Value {
  for (const leaf of leaves) leaf.skip()
  return value
}
