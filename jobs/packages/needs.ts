// Works out what the packages that travel ask of a peer's platform.

import { readFileSync } from 'node:fs'
import { buildOf } from './add-on.ts'
import type { Package } from './installed.ts'
import { type Build, type Need, suits, thisPlatform } from './platform.ts'
import type { Selection } from './selection.ts'

/** A package can do without an optional dependency, so what only those need is no need of the job's. */
export function needsOf(selection: Selection): Need[] {
  const { installed, travelling, direct } = selection
  const required = new Set([...direct.values()].map(({ target }) => target))
  // The set grows as it is walked.
  for (const each of required) {
    const dependencies = travelling.has(each) ? installed.dependenciesOf(each) : each.imported.values()
    for (const { name, target } of dependencies) if (!each.isOptional(name)) required.add(target)
  }
  return [...required].flatMap((each) => {
    const builds = [...(travelling.has(each) ? ownBuilds(each) : []), ...optionalBuilds(each, selection)]
    const distinct = new Map(builds.map((build) => [JSON.stringify(build), build]))
    return builds.length > 0 ? { name: each.name, builds: [...distinct.values()] } : []
  })
}

function ownBuilds(owner: Package): Build[] {
  const declared = declaredBuild(owner)
  const addOns = owner.addOns.flatMap((path) => buildOf(readFileSync(path)) ?? [])
  if (declared) return addOns.length > 0 ? addOns.map((build) => ({ ...declared, ...build })) : [declared]
  // With add-ons only for other machines than the one that it is installed on, it must be able to do without.
  const here = thisPlatform()
  return addOns.some((build) => suits(here, build)) ? addOns : []
}

/**
 * A package such as sharp has an optional dependency for each platform, of which only some are installed. If all
 * are, as fsevents is for chokidar on a Mac, no other machine would have been given more.
 */
function optionalBuilds(owner: Package, { installed, travelling }: Selection): Build[] {
  const names = Object.keys(owner.manifest.optionalDependencies ?? {})
  const found = names.flatMap((name) => installed.find(name, owner.dir)?.target ?? [])
  if (found.length === names.length) return []
  return found.filter((each) => travelling.has(each) && declaredBuild(each)).flatMap(ownBuilds)
}

function declaredBuild({ manifest }: Package): Build | undefined {
  const traits = (['os', 'cpu', 'libc'] as const).filter((trait) => manifest[trait])
  if (traits.length === 0) return undefined
  // npm knows WebAssembly as a processor, but every peer runs it.
  const isAny = (entry: string): boolean => entry === 'any' || entry === 'wasm32'
  const lists = traits.map((trait) => [trait, [manifest[trait] ?? []].flat()] as const)
  return Object.fromEntries(lists.filter(([, list]) => !list.some(isAny)))
}
