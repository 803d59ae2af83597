// Gives each package that travels its place in the tree. No place tells where the project is, so a copy of the project
// in another folder makes the same bundle.

import { dirname, join, relative, sep } from 'node:path'
import { foldersUpFrom, isWithin } from './folders.ts'
import { type Dependency, NODE_MODULES } from './installed.ts'
import type { Selection } from './selection.ts'
import { INSTALLED, JOB } from './tree.ts'

export class Layout {
  /** The folder of the user's disk that the tree's `installed` stands for. */
  private readonly base: string
  private readonly dependencies: Dependency[]

  constructor(private readonly selection: Selection) {
    const { installed, travelling } = selection
    this.dependencies = [...travelling].flatMap((each) => installed.dependenciesOf(each))
    const paths = [
      ...[...travelling].map(({ dir }) => dir),
      ...this.dependencies.map(({ foundAt }) => foundAt),
    ]
    // Node finds packages by the name of this folder, so the tree must keep it.
    const isAboveAll = (folder: string): boolean =>
      !folder.split(sep).includes(NODE_MODULES) && paths.every((path) => isWithin(dirname(path), folder))
    this.base = foldersUpFrom(paths[0] ?? sep).find(isAboveAll) ?? sep
  }

  placeOf(path: string): string {
    return join(INSTALLED, relative(this.base, path))
  }

  /** Each with its target, relative to its own folder. */
  links(): [path: string, link: string][] {
    const { direct, travelling } = this.selection
    const targets = new Map<string, string>()
    for (const { foundAt, target } of this.dependencies)
      if (foundAt !== target.dir) targets.set(this.placeOf(foundAt), this.placeOf(target.dir))
    for (const { name, target } of direct.values())
      if (travelling.has(target)) targets.set(join(JOB, NODE_MODULES, name), this.placeOf(target.dir))
    return [...targets.keys()]
      .sort()
      .map((path) => [path, relative(dirname(path), targets.get(path) as string)])
  }
}
