// Sorts the top-level variables into groups, such that values of two groups share no state. The modules can connect two
// values only by a statement that names both, as `const db = new SQL.Database()` does, so each statement makes one group.

import type { Variable as Binding, Scope, ScopeManager } from 'eslint-scope'
import { authorAt, type Outline, type Variable } from '../outline.ts'
import { stretchAt } from './setup.ts'
import { isOwnGlobal, located, type Sites } from './sites.ts'

/** A module that the bundler wrote, and that has Node load something. */
export interface Stub {
  start: number
  end: number
  /** The package that it loads and all that this depends on, or 'any' if it gives the job a `require` of its own. */
  packages: string[] | 'any'
}

const GLOBALS = Symbol('globals')

/** Gives each top-level variable its `group`, `loads` and `wraps`. `isInApi` tells the variables of mrpeer's API, which keeps no state. */
export function findGroups(
  found: Sites,
  scopes: ScopeManager,
  setup: Outline['setup'],
  stubs: Stub[],
  isInApi: (position: number) => boolean,
): Outline['groups'] {
  const sets = new DisjointSets()
  const isInJob = (node: object): boolean => authorAt(found.modules, located(node).start) === 'job'
  const joinStatements = (member: unknown, uses: object[]): void => {
    for (const use of uses) sets.join(member, stretchAt(setup, located(use).start) ?? member)
  }
  const usesOf = (binding: Binding): object[] => [
    ...binding.identifiers,
    ...binding.references.map(({ identifier }) => identifier),
  ]
  const variables = new Map<Binding, Variable>()
  const stubsOfPackages = new Map<Binding, string[]>()
  const jobsRequires: Binding[] = []
  for (const binding of found.top.variables) {
    const variable = found.variableOf(binding)
    if (!variable) continue
    const { position, author } = variable
    const { packages } = stubs.find(({ start, end }) => start <= position && position < end) ?? {}
    if (Array.isArray(packages)) stubsOfPackages.set(binding, packages)
    else if (packages ? usesOf(binding).some(isInJob) : found.computedRequires.has(binding))
      jobsRequires.push(binding)
    // The bundler's helpers are named everywhere, and keep no state.
    if (Array.isArray(packages) || (author !== 'bundler' && !isInApi(position)))
      variables.set(binding, variable)
  }
  const loaders = [...stubsOfPackages.keys(), ...jobsRequires]
  const groupsOfLoaders = (): Set<number> => new Set(loaders.map((binding) => sets.numberOf(binding)))

  for (const [binding, packages] of stubsOfPackages) for (const each of packages) sets.join(binding, each)
  for (const binding of variables.keys())
    joinStatements(
      binding,
      usesOf(binding).filter((use) => !isInJob(use)),
    )
  const wrappers = groupsOfLoaders()
  for (const [binding, variable] of variables) if (wrappers.has(sets.numberOf(binding))) variable.wraps = true

  for (const binding of [...variables.keys(), ...jobsRequires])
    joinStatements(binding, usesOf(binding).filter(isInJob))
  // A `require` of the job's own may load any package.
  for (const binding of jobsRequires.length > 0 ? loaders : []) sets.join(binding, loaders[0])
  const globals = (scopes.globalScope as Scope).through.map(({ identifier }) => identifier)
  joinStatements(
    GLOBALS,
    globals.filter((use) => isOwnGlobal(use.name) && isInJob(use)),
  )

  for (const binding of found.top.variables) {
    const variable = found.variableOf(binding)
    if (variable) variable.group = sets.numberOf(binding)
    if (variable && loaders.includes(binding)) variable.loads = true
  }
  return { ofGlobals: sets.numberOf(GLOBALS), unbundled: [...groupsOfLoaders()] }
}

class DisjointSets {
  private readonly numbers = new Map<unknown, number>()
  private readonly parents: number[] = []

  join(a: unknown, b: unknown): void {
    const [first, second] = [this.numberOf(a), this.numberOf(b)]
    this.parents[second] = first
  }

  /** The same for all the members of one set. */
  numberOf(member: unknown): number {
    const { numbers, parents } = this
    if (!numbers.has(member)) numbers.set(member, parents.push(parents.length) - 1)
    let number = numbers.get(member) as number
    for (; parents[number] !== number; number = parents[number]) parents[number] = parents[parents[number]]
    return number
  }
}
