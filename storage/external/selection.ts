import picomatch from 'picomatch'
import { isHiddenFolder, isHiddenName } from '../partitions.ts'

/** `search` looks inside a folder for matches, without taking all of it. */
export type Selection = 'take' | 'search' | 'skip'

/**
 * Decides on a path below where a walk began, knowing whether its folder was taken. What it skips as a folder,
 * it also skips as a file.
 */
export type Selector = (path: string, folderTaken: boolean, isFolder: boolean) => Selection

export const readFolder: Selector = (path, _, isFolder) =>
  isHidden(lastName(path), isFolder) ? 'skip' : 'take'

/** The folder where a glob's walk begins, and the selector for what is below it. Undefined for a plain path. */
export function splitGlob(pattern: string): { base: string; selector: Selector } | undefined {
  const names = pattern.split('/')
  const first = names.findIndex((name) => /[*?[{]/.test(name))
  if (first < 0) return undefined
  const base = names.slice(0, first).map((name) => `${name}/`)
  const globs = names.slice(first).filter((name) => name !== '')
  const matches = matcher(globs.join('/'))
  // A wildcard passes over `_SUCCESS` and dot files, unless the pattern spells their first character.
  const askedFor = globs.filter(isHiddenName).map(matcher)
  const maxDepth = globs.includes('**') ? Number.POSITIVE_INFINITY : globs.length
  // Each of the pattern's names can rule out folders at its own depth, up to the first that may match several
  // levels.
  const spanning = globs.findIndex((glob) => /\*\*|\{/.test(glob))
  const levels = globs.slice(0, spanning < 0 ? undefined : spanning).map(matcher)

  const selector: Selector = (path, folderTaken, isFolder) => {
    const name = lastName(path)
    if (isHidden(name, isFolder) && !askedFor.some((asked) => asked(name))) return 'skip'
    if (matches(path)) return 'take'
    if (folderTaken) return readFolder(path, folderTaken, isFolder)
    const depth = path.split('/').length
    return depth < maxDepth && (levels[depth - 1]?.(name) ?? true) ? 'search' : 'skip'
  }
  return { base: base.join(''), selector }
}

export function appendPath(folder: string, below: string): string {
  return folder === '' || below === '' || folder.endsWith('/') ? folder + below : `${folder}/${below}`
}

function matcher(glob: string): (path: string) => boolean {
  // picomatch would read `report (1)*` as a regular expression's group.
  return picomatch(glob.replace(/[()|]/g, '\\$&'), { dot: true, nonegate: true, posix: true })
}

function lastName(path: string): string {
  return path.slice(path.lastIndexOf('/') + 1)
}

function isHidden(name: string, isFolder: boolean): boolean {
  return isFolder ? isHiddenFolder(name) : isHiddenName(name)
}
