import type { NamedFiles, StoredFile } from '../files.ts'
import { NameIndex, type Page, type PageQuery } from './name-index.ts'
import { type Path, parseRelative } from './paths.ts'
import { accept, type Result, refuse } from './result.ts'

export type TreeNode = Folder | StoredFile

/** A folder exists while there is a file somewhere below it. */
export class Folder {
  private readonly children = new Map<string, TreeNode>()
  /** Made when a page is first asked for. */
  private index?: NameIndex
  /** The bytes of all the files below. */
  size = 0
  fileCount = 0

  find(path: Path): TreeNode | undefined {
    let node: TreeNode | undefined = this
    for (const name of path) node = node instanceof Folder ? node.children.get(name) : undefined
    return node
  }

  /** The file that stands where `path` needs a folder. */
  fileAbove(path: Path): Path | undefined {
    let node: TreeNode | undefined = this
    for (const [depth, name] of path.entries()) {
      if (!node) return undefined
      if (!(node instanceof Folder)) return path.slice(0, depth)
      node = node.children.get(name)
    }
    return undefined
  }

  /** Nothing may be at `path`, and no file above it. */
  attach([name, ...rest]: Path, node: TreeNode): void {
    this.size += node.size
    this.fileCount += fileCountOf(node)
    if (!this.children.has(name)) this.noteChange(name)
    if (rest.length === 0) {
      this.children.set(name, node)
      return
    }
    const folder = (this.children.get(name) ?? new Folder()) as Folder
    this.children.set(name, folder)
    folder.attach(rest, node)
  }

  detach([name, ...rest]: Path): TreeNode | undefined {
    const child = this.children.get(name)
    let node = child
    if (rest.length > 0) node = child instanceof Folder ? child.detach(rest) : undefined
    if (!node) return undefined
    this.size -= node.size
    this.fileCount -= fileCountOf(node)
    if (node === child || (child as Folder).children.size === 0) {
      this.children.delete(name)
      this.noteChange(name)
    }
    return node
  }

  /** In the order of their names, so that a replica restored from a snapshot answers alike. */
  entries(): [name: string, node: TreeNode][] {
    return [...this.children].sort(([a], [b]) => (a < b ? -1 : 1))
  }

  page(query: PageQuery): Page<[name: string, node: TreeNode]> {
    this.index ??= new NameIndex(this.children)
    const page = this.index.page(query)
    return { ...page, items: page.items.map((name) => [name, this.children.get(name) as TreeNode]) }
  }

  /** How many of the files below pass the test. */
  count(test: (file: StoredFile) => boolean): number {
    let count = 0
    for (const child of this.children.values())
      count += child instanceof Folder ? child.count(test) : Number(test(child))
    return count
  }

  private noteChange(name: string): void {
    this.index?.noteChange(name)
    if (this.index?.isSpent) this.index = undefined
  }
}

function fileCountOf(node: TreeNode): number {
  return node instanceof Folder ? node.fileCount : 1
}

export function filesOf(node: TreeNode, path = ''): NamedFiles {
  if (!(node instanceof Folder)) return [[path, node]]
  return node.entries().flatMap(([name, child]) => filesOf(child, path ? `${path}/${name}` : name))
}

export function buildTree(files: NamedFiles): Result<TreeNode> {
  if (files.length === 1 && files[0][0] === '') return accept(files[0][1])
  const folder = new Folder()
  for (const [relativePath, file] of files) {
    const path = parseRelative(relativePath)
    if (!path.ok) return path
    if (folder.find(path.value) || folder.fileAbove(path.value)) {
      return refuse('USAGE', `${JSON.stringify(relativePath)} clashes with another file's name`)
    }
    folder.attach(path.value, file)
  }
  return accept(folder)
}
