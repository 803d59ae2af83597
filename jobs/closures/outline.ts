// What the bundler learns of a pipeline's script, and ships with it. Positions are offsets in the script.

/** The name by which the instrumented script knows its `Recorder`. */
export const HOOKS = '$mrpeer'
/** Ends the text of each instrumented method, followed by the number of its site and the end of a comment. */
export const METHOD_MARK = `/*${HOOKS}:`

/** The names of Node's module that gives `createRequire`. */
export const MODULE_NAMES = ['module', 'node:module']

/** Replaces a stretch of the script, which may be empty. */
export type Edit = [start: number, end: number, text: string]

/** The API counts as a package. The bundler writes the helpers that join modules together. */
export type Author = 'job' | 'package' | 'bundler'

/** A variable that some function uses from outside itself. An arrow's `this` and `arguments` count too. */
export interface Variable {
  /** How the script reads it. */
  name: string
  /** What a copy of the function calls it, if that is not `name`. */
  local?: string
  position: number
  author: Author
  topLevel?: true
  /** A function assigns it, so the copies of all functions that use it must share it, in a box. */
  boxed?: true
  /** A function reads it and then assigns it, as in `pool ??= connect()`. */
  lazy?: true
  /** It is assigned a literal or a `new` object, so its author made the value and did not get it from elsewhere. */
  constructed?: true
  /** Values of top-level variables can share state only if this is the same. See analysis/groups.ts. */
  group?: number
  /** It is the bundler's, and has Node load a package. */
  loads?: true
  /** It is such a variable, or belongs to a bundled package that imports a package which Node loads. */
  wraps?: true
}

/** The keys that are taken from a value, one after the other. `null` is for one that is not known, and may lead anywhere. */
export type Keys = (string | null)[]

/** What a function does with an object. Both lists are absent if it does anything else, such as passing it on. */
export interface Usage {
  /** The properties that it reads. */
  keys?: string[]
  /** The methods that it calls. */
  methods?: string[]
}

/** A function's use of one outer variable. */
export interface Capture extends Usage {
  /** An index in `Outline.variables`. */
  variable: number
  /** The function assigns the variable. */
  sets?: true
}

/** A function or a class as it is written, of which a program may make many closures. */
export interface Site {
  form: 'function' | 'arrow' | 'method' | 'class'
  start: number
  end: number
  author: Author
  strict: boolean
  captures: Capture[]
  /** What it does with its own `this`. */
  self: Usage
  /** The globals that it names. `globalThis` is among them only if it is used as a whole. */
  globals: string[]
  /** The edits that turn its text into an expression that can be compiled alone. */
  edits: Edit[]
  usesSuper?: true
  /** Why it cannot be compiled alone. */
  obstacle?: string
}

export interface Outline {
  variables: Variable[]
  sites: Site[]
  /** The edits that make the script report what it creates to the recorder. */
  instrumentation: Edit[]
  /** Where each module's code starts, in order. */
  modules: [start: number, author: Author][]
  /** The stretches that can affect a task whatever its step carries. See analysis/setup.ts. */
  setup: [start: number, end: number][]
  /** The group of the globals that the job sets, and the groups that have a package which Node loads. */
  groups: { ofGlobals: number; unbundled: number[] }
}

export function authorAt(modules: Outline['modules'], position: number): Author {
  return modules.findLast(([start]) => start <= position)?.[1] ?? 'bundler'
}

/** The stretch of the script from `start` to `end`, with edits that are in order and do not overlap. */
export function applyEdits(script: string, start: number, end: number, edits: Edit[]): string {
  let text = ''
  let at = start
  for (const [from, to, replacement] of edits) {
    text += script.slice(at, from) + replacement
    at = to
  }
  return text + script.slice(at, end)
}

/** Where in the script an offset in the result of `applyEdits` came from. */
export function positionBeforeEdits(offset: number, start: number, edits: Edit[]): number {
  let position = start + offset
  for (const [from, to, replacement] of edits) {
    if (position < from) break
    if (position < from + replacement.length) return from
    position += to - from - replacement.length
  }
  return position
}
