// Refuses a join whose sides share no type of key, such as a CSV's '1' and a JSON's 1, which would silently match
// nothing. No task sees all the keys, so each notes the types that it met, and the planner judges them together.

import { Decimal, kindOf, show } from '../codec/index.ts'
import { Refusal } from '../engine/faults.ts'
import { notedIn } from '../engine/notes.ts'
import type { StepResult } from '../plan.ts'
import { type Flow, type JoinCall, joinsOf } from './step.ts'

/** How much of an array key is compared. Notes go in the log, so they must stay small. */
const MAX_ELEMENTS = 16
const MAX_DEPTH = 4

/** By the name of the type. Null has none, and arrays of each length are a type of their own. */
export type KeyTypes = Map<string, KeyType>

interface KeyType {
  /** A whole key, as a message shows it. */
  example: string
  /** For an array, the types at each of its places. */
  elements?: KeyTypes[]
}

/** `join` is an index into `joinsOf`. A task that found a match gives no types. */
export type KeyTypesNote = [join: number] | [join: number, streamed: KeyTypes, lookedUp: KeyTypes]

type Clash = [left: [string, KeyType], right: [string, KeyType]]

export function addKey(types: KeyTypes, key: unknown, whole = key, depth = 0): void {
  if (key === null) return
  const name = typeOf(key)
  const type = types.get(name) ?? { example: show(whole) }
  types.set(name, type)
  if (!Array.isArray(key)) return
  type.elements ??= depth < MAX_DEPTH ? key.slice(0, MAX_ELEMENTS).map(() => new Map()) : []
  for (const [at, place] of type.elements.entries()) addKey(place, key[at], whole, depth + 1)
}

export function holdsNull(key: unknown): boolean {
  return key === null || (Array.isArray(key) && key.some(holdsNull))
}

/** `result` is that of the step which read `flow`. */
export function checkKeyTypes(flow: Flow, result: StepResult): void {
  const joins = joinsOf(flow)
  if (joins.length === 0) return
  const matched = new Set<JoinCall>()
  const sides = new Map<JoinCall, [left: KeyTypes, right: KeyTypes]>()
  for (const [at, streamed, lookedUp] of notedIn(result, 'key types') as KeyTypesNote[]) {
    const { of, pairing } = joins[at]
    if (streamed && lookedUp) {
      const [left, right] = sides.get(of) ?? [new Map(), new Map()]
      addAll(left, pairing === 'flipped' ? lookedUp : streamed)
      addAll(right, pairing === 'flipped' ? streamed : lookedUp)
      sides.set(of, [left, right])
    } else matched.add(of)
  }
  for (const [call, [left, right]] of sides) {
    const clash = !matched.has(call) && clashOf(left, right)
    if (clash) throw refusalOf(call, clash)
  }
}

function typeOf(key: unknown): string {
  if (typeof key !== 'object') return typeof key
  if (Array.isArray(key)) return `array of ${key.length}`
  return key instanceof Decimal ? 'number' : key instanceof Uint8Array ? 'bytes' : kindOf(key)
}

function addAll(types: KeyTypes, more: KeyTypes): void {
  for (const [name, type] of more) {
    const known = types.get(name)
    if (!known) types.set(name, type)
    else for (const [at, place] of known.elements?.entries() ?? []) addAll(place, elementAt(type, at))
  }
}

function clashOf(left: KeyTypes, right: KeyTypes): Clash | undefined {
  if (left.size === 0 || right.size === 0) return undefined
  const shared = [...left].filter(([name]) => right.has(name))
  if (shared.length === 0) {
    // Arrays that differ only in length may be lists of one kind, such as paths.
    const hasArrays = (types: KeyTypes): boolean => [...types.values()].some(({ elements }) => elements)
    return hasArrays(left) && hasArrays(right) ? undefined : [[...left][0], [...right][0]]
  }
  const clashes = shared.map(([name, { elements = [] }]) =>
    elements.map((place, at) => clashOf(place, elementAt(right.get(name), at))).find(Boolean),
  )
  return clashes.every(Boolean) ? clashes[0] : undefined
}

function elementAt(type: KeyType | undefined, at: number): KeyTypes {
  return type?.elements?.[at] ?? new Map()
}

function refusalOf({ kind, site }: JoinCall, [[leftName, left], [rightName, right]]: Clash): Refusal {
  return new Refusal(
    `The sides of the ${kind} at ${site} share no type of key: the left has keys such as ${left.example}, ` +
      `and the right such as ${right.example} (${leftName} against ${rightName}). ` +
      "Convert one side's keys before the join, with Number(key), String(key) or BigInt(key)",
  )
}
