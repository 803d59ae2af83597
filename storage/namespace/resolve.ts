import { appendPath, readFolder, type Selector, splitGlob } from '../external/selection.ts'
import { isTable, type PossibleTable, possibleTables, tableRefusal } from '../external/tables.ts'
import { MAX_FILES, type StoredFile } from '../files.ts'
import { parsePath, pathText } from './paths.ts'
import { accept, type Result, refuse } from './result.ts'
import { Folder, type TreeNode } from './tree.ts'

export interface ResolvedFile {
  /** The pattern's own spelling, with the path below a folder appended. */
  name: string
  file: StoredFile
}

/** A job's input, by the rules that local files follow too. */
export function resolvePattern(root: Folder, pattern: string): Result<ResolvedFile[]> {
  const path = parsePath(pattern)
  if (!path.ok) return path
  const literal = root.find(path.value)
  const files = literal ? select(literal, pattern, readFolder, true) : expand(root, pattern)
  if (!literal && files.length === 0) return refuse('NOT_FOUND', `nothing in the store matches ${pattern}`)
  if (files.length > MAX_FILES) {
    return refuse('USAGE', `${pattern} holds more than ${MAX_FILES} files; join them or name fewer`)
  }
  const isNamedOutright = literal && !(literal instanceof Folder)
  const table = isNamedOutright ? undefined : tableHolding(root, files)
  return table ? refuse('USAGE', tableRefusal(table, 'mr:').message) : accept(files)
}

function tableHolding(root: Folder, files: ResolvedFile[]): PossibleTable | undefined {
  const spellings = new Set(files.map(({ name }) => name.slice(0, name.lastIndexOf('/') + 1)))
  const folders = [...spellings]
    .map(parsePath)
    .flatMap((path) => (path.ok ? pathText([...path.value, '']) : []))
  return possibleTables(folders).find((table) => {
    const log = root.find(table.log.split('/').slice(1, -1))
    return isTable(table, log instanceof Folder ? log.entries().map(([name]) => name) : undefined)
  })
}

function expand(root: Folder, pattern: string): ResolvedFile[] {
  const scheme = pattern.startsWith('mr:') ? 'mr:' : ''
  const glob = splitGlob(pattern.slice(scheme.length))
  if (!glob) return []
  const base = parsePath(glob.base)
  const folder = base.ok && root.find(base.value)
  if (!(folder instanceof Folder)) return []
  return select(folder, glob.base, glob.selector, false).map(({ name, file }) => ({
    name: scheme + name,
    file,
  }))
}

function select(start: TreeNode, given: string, selector: Selector, startTaken: boolean): ResolvedFile[] {
  const files: ResolvedFile[] = []
  const visit = (node: TreeNode, below: string, taken: boolean): void => {
    if (!(node instanceof Folder)) {
      if (taken) files.push({ name: appendPath(given, below), file: node })
      return
    }
    for (const [name, child] of node.entries()) {
      const path = appendPath(below, name)
      const selection = selector(path, taken, child instanceof Folder)
      if (selection !== 'skip') visit(child, path, selection === 'take')
    }
  }
  visit(start, '', startTaken)
  return files
}
