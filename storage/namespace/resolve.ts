import { appendPath, readFolder, type Selector, splitGlob } from '../external/selection.ts'
import { MAX_FILES, type StoredFile } from '../files.ts'
import { parsePath } from './paths.ts'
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
  return accept(files)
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
      const selection = selector(path, taken)
      if (selection !== 'skip') visit(child, path, selection === 'take')
    }
  }
  visit(start, '', startTaken)
  return files
}
