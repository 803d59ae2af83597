// Makes JSON of what a pipeline's function returns. By then the output is finished, and must not be lost for the sake
// of a summary. So whatever JSON cannot hold is replaced by a string that says what was there.

import { types } from 'node:util'
import { kindOf, show } from '../../codec/index.ts'
import { toJson } from '../../formats/index.ts'
import { Dataset } from '../datasets/dataset.ts'

/** It is part of every report of the job. */
const MAX_LENGTH = 16 * 1024
const MAX_DEPTH = 500
const MAX_LISTED = 5
const TOO_LARGE = `too large for the limit of ${MAX_LENGTH / 1024} KiB`

/** A value that JSON can hold, and a phrase for each thing that had to be left out of it. */
interface Cleaned {
  value: unknown
  leftOut: string[]
}

export function returnedAsJson(returned: unknown): { json?: string; warning?: string } {
  if (returned === undefined) return {}
  const { value, leftOut } = fitted(returned)
  const json = toJson(value)
  if (leftOut.length === 0) return { json }
  const more = leftOut.length > MAX_LISTED ? `; and ${leftOut.length - MAX_LISTED} more` : ''
  const warning =
    `Left out of what the pipeline returned: ${leftOut.slice(0, MAX_LISTED).join('; ')}${more}. ` +
    'The output is not affected. Return a small value that JSON can hold, and write the rest'
  return { json, warning }
}

/** An object that is too large loses its largest members first, since the small ones are the summary. */
function fitted(returned: unknown): Cleaned {
  const whole = cleaned(() => returned, 'returned')
  if (whole) return whole
  const tooLarge = omitted('returned', TOO_LARGE)
  const names = isRecord(returned) ? Object.keys(returned) : []
  if (names.length === 0 || names.length > MAX_LENGTH / TOO_LARGE.length) return tooLarge

  const members = new Map(names.map((name) => [name, omitted(`returned.${name}`, TOO_LARGE)]))
  const record = (): unknown => Object.fromEntries([...members].map(([name, { value }]) => [name, value]))
  const candidates = names.flatMap((name) => {
    const member = cleaned(() => Object(returned)[name], `returned.${name}`, returned)
    return member ? { name, member, length: toJson(member.value).length } : []
  })
  let room = MAX_LENGTH - toJson(record()).length
  for (const { name, member, length } of candidates.sort((a, b) => a.length - b.length)) {
    const growth = length - toJson(members.get(name)?.value).length
    if (growth > Math.max(room, 0)) break
    room -= growth
    members.set(name, member)
  }
  return room < 0
    ? tooLarge
    : { value: record(), leftOut: [...members.values()].flatMap(({ leftOut }) => leftOut) }
}

/** Gives nothing if the value is too large. It takes a function, since reading a property may throw. */
function cleaned(read: () => unknown, path: string, parent?: unknown): Cleaned | undefined {
  const leftOut: string[] = []
  const ancestors = new Set([parent])
  // Each value takes at least one character, so the walk ends early in a large one.
  let visits = 0

  function omit(path: string, what: string): unknown {
    const omission = omitted(path, what)
    leftOut.push(...omission.leftOut)
    return omission.value
  }

  function visit(read: () => unknown, path: string): unknown {
    if (++visits > MAX_LENGTH) return null
    let value: unknown
    try {
      value = read()
      if (value instanceof Dataset) return omit(path, 'a dataset')
      const isContainer = Array.isArray(value) || types.isSet(value) || types.isMap(value) || isRecord(value)
      if (isContainer) return visitMembers(value as object, path)
      const json = toJson(value)
      visits += json.length - 1
      return value
    } catch {
      return omit(
        path,
        value === undefined
          ? 'a getter that throws'
          : typeof value === 'number'
            ? show(value)
            : kindOf(value),
      )
    }
  }

  function visitMembers(container: object, path: string): unknown {
    if (ancestors.has(container)) return omit(path, 'a cycle')
    if (ancestors.size > MAX_DEPTH) return omit(path, 'nested too deep')
    ancestors.add(container)
    try {
      return mapMembers(container, (read, step) => visit(read, path + step))
    } finally {
      ancestors.delete(container)
    }
  }

  const value = visit(read, path)
  return visits <= MAX_LENGTH && toJson(value).length <= MAX_LENGTH ? { value, leftOut } : undefined
}

/** `step` is the way from the container to the member, as it would be written in code. */
function mapMembers(container: object, convert: (read: () => unknown, step: string) => unknown): unknown {
  if (Array.isArray(container) || types.isSet(container))
    return Array.from(container, (member, at) => convert(() => member, `[${at}]`))
  if (!types.isMap(container))
    return Object.fromEntries(
      Object.keys(container).map((name) => [name, convert(() => Object(container)[name], `.${name}`)]),
    )
  // This throws if the keys cannot be the names of an object's members.
  toJson(new Map(Array.from(container.keys(), (key) => [key, null])))
  return new Map(Array.from(container, ([key, member]) => [key, convert(() => member, `.get(${show(key)})`)]))
}

function omitted(path: string, what: string): Cleaned {
  return { value: `[left out: ${what}]`, leftOut: [`${path} (${what})`] }
}

/** Whether JSON gives the value as its own properties. */
function isRecord(value: unknown): value is object {
  if (Object.prototype.toString.call(value) !== '[object Object]') return false
  return !('toJSON' in (value as object) && typeof Object(value).toJSON === 'function')
}
