// The links from an object to what it holds: how to follow them, compare them and put them into words.

import type { Contents, Property } from './heap.ts'
import type { Site, Variable } from './outline.ts'
import type { Script } from './script.ts'

/** Which part of an object's `Contents` holds a value. `key` is for a symbol that names a property. */
export type EdgeKind = 'seed' | 'prototype' | 'item' | 'key' | 'value' | 'get' | 'set' | 'weak'

/** `at` is a property's name, or else an index, which is the same in every load of the job. */
export function forEachEdge(
  contents: Contents,
  visit: (value: unknown, edge: EdgeKind, at: string | number) => void,
): void {
  const { seed, items, properties, weak } = contents
  for (let at = 0; at < seed.length; at++) visit(seed[at], 'seed', at)
  visit(contents.prototype, 'prototype', 0)
  for (let at = 0; at < items.length; at++) visit(items[at], 'item', at)
  let symbols = 0
  for (const { key, value, get, set } of properties) {
    const at = typeof key === 'string' ? key : symbols++
    if (typeof key === 'symbol') visit(key, 'key', at)
    if (get) visit(get, 'get', at)
    if (set) visit(set, 'set', at)
    visit(value, 'value', at)
  }
  for (let at = 0; at < weak.length; at++) visit(weak[at], 'weak', at)
}

export function isSameList(a: readonly unknown[], b: readonly unknown[]): boolean {
  if (a.length !== b.length) return false
  for (let at = 0; at < a.length; at++) if (!Object.is(a[at], b[at])) return false
  return true
}

export function isSameProperty(
  a: PropertyDescriptor | undefined,
  b: PropertyDescriptor | undefined,
): boolean {
  return a && b ? Object.is(a.value, b.value) && a.get === b.get && a.set === b.set : a === b
}

/** A copy that later writes to the object's bytes leave alone. */
export function snapshot(contents: Contents): Contents {
  return contents.bytes ? { ...contents, bytes: Uint8Array.from(contents.bytes) } : contents
}

/** The key of a property that differs, `true` for any other difference, or `false`. Captures are left out. */
export function differenceOf(before: Contents, now: Contents): Property['key'] | boolean {
  const count = Math.max(before.properties.length, now.properties.length)
  for (let at = 0; at < count; at++) {
    const [was, is] = [before.properties[at], now.properties[at]]
    if (was?.key !== is?.key || !isSameProperty(was, is)) return (was ?? is).key
  }
  return !(
    before.prototype === now.prototype &&
    isSameList(before.seed, now.seed) &&
    isSameList(before.weak, now.weak) &&
    (before.closure || isSameList(before.items, now.items)) &&
    (!before.bytes || !now.bytes || Buffer.compare(before.bytes, now.bytes) === 0)
  )
}

/** How a walk came to a value. The label is a variable or a key, or is absent where the link has no name. */
export interface Trail {
  parent: Trail | undefined
  label: Variable | PropertyKey | undefined
}

/** An object, and how a walk came to it. */
export interface Reached extends Trail {
  value: object
  contents: Contents
}

export function labelsOf(trail: Trail | undefined): Trail['label'][] {
  const labels: Trail['label'][] = []
  for (let link = trail; link; link = link.parent) labels.push(link.label)
  return labels.reverse()
}

export function isVariable(label: Trail['label']): label is Variable {
  return typeof label === 'object'
}

/** A label for a global, which has no declaration: its position is that of the function that names it. */
export function globalLabel(key: PropertyKey, position: number): Variable {
  return { name: `globalThis.${String(key)}`, position, author: 'job' }
}

/** The last of the job's own functions on a trail. */
export function ownSiteOn(trail: Trail): Site | undefined {
  for (let link: Trail | undefined = trail; link; link = link.parent) {
    const site = (link as Partial<Reached>).contents?.closure?.site
    if (site?.author === 'job') return site
  }
  return undefined
}

const MAX_LABELS_SHOWN = 8

/** Names a value from the last of the job's own variables on its trail, as in `config.rules[2]`. */
export function describeTrail(trail: Trail, script: Script): { name: string; line?: string } {
  const labels = labelsOf(trail)
  const from = labels.findLastIndex((label) => isVariable(label) && label.author === 'job')
  const variable = labels[from] as Variable | undefined
  const rest = labels.slice(from + 1).filter((label) => label !== undefined)
  const path = rest.slice(0, MAX_LABELS_SHOWN).map((label) => {
    if (isVariable(label)) return ` > ${label.name}`
    return typeof label === 'string' ? `.${label}` : `[${String(label)}]`
  })
  if (rest.length > MAX_LABELS_SHOWN) path.push('...')
  if (!variable) {
    const site = ownSiteOn(trail)
    return site
      ? { name: path.join('').replace(/^ > /, ''), line: script.lineOf(site.start) }
      : { name: `argument${path.join('')}` }
  }
  // The bundler numbers variables that share a name, and the source map has the name as it was written.
  const written = script.placeOf(variable.position)?.name
  const name = written && variable.name.startsWith(written) ? written : variable.name
  return { name: name + path.join(''), line: script.lineOf(variable.position) }
}
