import { Counts, RecentMap } from '../collections.ts'
import { StorageError } from '../errors.ts'
import { blocksOf, type NamedFiles, ownerOf, type StoredFile, SUCCESS_FILE } from '../files.ts'
import type { NamespaceCommand } from './commands.ts'
import type { Page, PageQuery } from './name-index.ts'
import { Owners, type OwnersSnapshot } from './owners.ts'
import { overlap, type Path, parsePath, pathText, shown } from './paths.ts'
import { type ResolvedFile, resolvePattern } from './resolve.ts'
import { accept, DONE, type Rejection, type Result, refuse, unwrap } from './result.ts'
import { buildTree, Folder, filesOf, type TreeNode } from './tree.ts'

const SNAPSHOT_VERSION = 1
const REMEMBERED_REQUESTS = 4096

export type CommandResult = Result<string | number | null>

export interface NamespaceSnapshot {
  version: number
  files: NamedFiles
  owners: OwnersSnapshot
  answers: [request: string, result: CommandResult][]
  trims: number
}

/** A file, or a folder with the size of all that is below it. */
export interface PathEntry {
  path: string
  size: number
  file: StoredFile | null
}

/** What `overwrite` may replace besides a job's output folder. */
type Replacing = 'nothing' | 'output' | 'output or file'

/** The store's replicated state: which files exist, and which blocks may not be collected. */
export class Namespace {
  /** Rises whenever blocks may have become wanted or garbage. It is not replicated. */
  revision = 0
  private root = new Folder()
  private owners = new Owners()
  private references = new Counts()
  private readonly answers = new RecentMap<CommandResult>(REMEMBERED_REQUESTS)
  private trims = 0

  get fileCount(): number {
    return this.root.fileCount
  }

  apply(command: NamespaceCommand): CommandResult {
    if (!('request' in command)) return this.execute(command)
    const result = this.answers.get(command.request) ?? this.execute(command)
    this.answers.set(command.request, result)
    return result
  }

  /** Makes an upload a job's, so that it no longer expires. False if it has closed. */
  keep(id: string): boolean {
    const owner = this.owners.open.get(id)
    if (owner) owner.kept = true
    return owner !== undefined
  }

  /** Refers to the files' blocks until they are released or the owner closes. Holds add up. */
  hold(id: string, files: StoredFile[]): Result {
    const owner = this.owners.open.get(id)
    if (!owner) return closed()
    const blocks = blocksOf(files)
    if (!this.areWanted(blocks)) return collected()
    for (const block of blocks) owner.held.add(block)
    this.refer(blocks, 1)
    return DONE
  }

  /** Whether `hold` would take the files now, for a caller that has yet to open their owner. */
  canHold(files: StoredFile[]): boolean {
    return this.areWanted(blocksOf(files))
  }

  release(id: string, files: StoredFile[]): void {
    const owner = this.owners.open.get(id)
    for (const block of blocksOf(files)) {
      if (!owner?.held.of(block)) continue
      owner.held.add(block, -1)
      this.refer([block], -1)
    }
  }

  /** Refers to a wanted block for someone who is no owner, and who does so again after each `restore`. */
  pin(block: string): void {
    this.refer([block], 1)
  }

  unpin(block: string): void {
    this.refer([block], -1)
  }

  /** Keeps others from publishing at, above or below `path`. An owner has one reservation at a time. */
  reserve(id: string, path: string, overwrite: boolean): Result {
    const owner = this.owners.open.get(id)
    if (!owner) return closed()
    const target = this.vacancy(id, path, overwrite ? 'output' : 'nothing')
    if (!target.ok) return target
    owner.reservation = { path: target.value, overwrite }
    return DONE
  }

  /** All or nothing. It replaces what is at `path` only if the owner reserved it with `overwrite`. */
  publish(id: string, path: string, files: NamedFiles): Result {
    const reservation = this.owners.open.get(id)?.reservation
    const target = parsePath(path)
    const overwrite = target.ok && reservation?.overwrite && shown(reservation.path) === shown(target.value)
    return this.place(id, path, files, overwrite ? 'output' : 'nothing')
  }

  close(id: string): void {
    for (const [block, count] of this.owners.open.get(id)?.held.entries() ?? []) this.refer([block], -count)
    this.owners.open.delete(id)
    this.revision++
  }

  remove(path: string, recursive = true): Result {
    const found = this.find(path)
    if (!found.ok) return found
    const { at, node } = found.value
    if (at.length === 0) return refuse('USAGE', 'mr:/ cannot be removed; name what is in it')
    if (node instanceof Folder && !recursive) {
      return refuse('USAGE', `${shown(at)} is a folder; pass --recursive to remove all that is in it`)
    }
    this.detach(at)
    return DONE
  }

  /** A folder's own entries, or with `deep` all the files below it; or the one entry of a file. */
  list(path: string, deep = false): Result<PathEntry[]> {
    const found = this.find(path)
    if (!found.ok) return found
    const { at, node } = found.value
    if (!(node instanceof Folder)) return accept([entry(at, node)])
    const children: [string, TreeNode][] = deep ? filesOf(node) : node.entries()
    return accept(children.map(([name, child]) => entry([...at, name], child)))
  }

  /** One page of what `list` gives. */
  page(path: string, query: PageQuery): Result<Page<PathEntry>> {
    const found = this.find(path)
    if (!found.ok) return found
    const { at, node } = found.value
    if (!(node instanceof Folder))
      return accept({ items: [entry(at, node)], offset: 0, total: 1, previous: '', next: '' })
    const page = node.page(query)
    return accept({ ...page, items: page.items.map(([name, child]) => entry([...at, name], child)) })
  }

  /** How many of the files at or below `path` pass the test. */
  count(path: string, test: (file: StoredFile) => boolean): Result<number> {
    const found = this.find(path)
    if (!found.ok) return found
    const { node } = found.value
    return accept(node instanceof Folder ? node.count(test) : Number(test(node)))
  }

  /** Every file at or below `path`, hidden ones too. */
  files(path: string): Result<NamedFiles> {
    const found = this.find(path)
    return found.ok ? accept(filesOf(found.value.node)) : found
  }

  resolve(pattern: string): Result<ResolvedFile[]> {
    return resolvePattern(this.root, pattern)
  }

  /** Whether a `put` would be accepted now, so that it can be refused before its upload. */
  canPut(path: string, overwrite: boolean): Result<Path> {
    return this.vacancy('', path, overwrite ? 'output or file' : 'nothing')
  }

  canReserve(path: string, overwrite: boolean): Result<Path> {
    return this.vacancy('', path, overwrite ? 'output' : 'nothing')
  }

  /** The open owners that no job has kept. */
  uploads(): string[] {
    return [...this.owners.open].filter(([, owner]) => !owner.kept).map(([id]) => id)
  }

  referencedBlocks(): Iterable<string> {
    return this.references.names()
  }

  isReferenced(block: string): boolean {
    return this.references.of(block) > 0
  }

  isWanted(block: string): boolean {
    return this.isReferenced(block) || this.owners.open.has(ownerOf(block))
  }

  /** Whether the block has outlived the upload or the job that wrote it, and so is likely to stay. */
  isAtRest(block: string): boolean {
    return this.isReferenced(block) && !this.owners.open.has(ownerOf(block))
  }

  /**
   * Only wanted blocks gain references, so garbage stays garbage and a late order to delete it is safe.
   * A block whose owner is unknown here is neither wanted nor garbage.
   */
  isGarbage(block: string): boolean {
    return !this.isReferenced(block) && this.owners.isClosed(ownerOf(block))
  }

  snapshot(): NamespaceSnapshot {
    return {
      version: SNAPSHOT_VERSION,
      files: filesOf(this.root),
      owners: this.owners.snapshot(),
      answers: [...this.answers],
      trims: this.trims,
    }
  }

  restore(snapshot: NamespaceSnapshot | undefined): void {
    if (snapshot && snapshot.version !== SNAPSHOT_VERSION) {
      throw new StorageError('FAILED', `the namespace has format ${snapshot.version}`)
    }
    const files = snapshot?.files ?? []
    this.root = unwrap(buildTree(files)) as Folder
    this.owners = new Owners(snapshot?.owners)
    this.answers.clear()
    for (const [request, result] of snapshot?.answers ?? []) this.answers.set(request, result)
    this.trims = snapshot?.trims ?? 0
    this.references = new Counts()
    this.refer(blocksOfNamed(files), 1)
    for (const { held } of this.owners.open.values()) {
      for (const [block, count] of held.entries()) this.refer([block], count)
    }
  }

  private execute(command: NamespaceCommand): CommandResult {
    switch (command.type) {
      case 'open':
        return accept(this.owners.issue(command.era))
      case 'put': {
        const { owner, path, files, overwrite } = command
        const result = this.place(owner, path, files, overwrite ? 'output or file' : 'nothing')
        this.abandon(owner)
        return result
      }
      case 'remove':
        return this.remove(command.path, command.recursive)
      case 'move':
        return this.move(command.from, command.to, command.overwrite)
      case 'abandon':
        this.abandon(command.owner)
        return DONE
      case 'trim':
        return accept(++this.trims)
      default:
        // A refusal would leave this voter with other files than a voter that knows the command.
        throw new StorageError('FAILED', `the store has no command "${(command as NamespaceCommand).type}"`)
    }
  }

  private areWanted(blocks: string[]): boolean {
    return blocks.every((block) => this.isWanted(block))
  }

  private abandon(id: string): void {
    if (!this.owners.open.get(id)?.kept) this.close(id)
  }

  private place(id: string, path: string, files: NamedFiles, replacing: Replacing): Result {
    const owner = this.owners.open.get(id)
    if (!owner) return closed()
    const target = this.vacancy(id, path, replacing)
    if (!target.ok) return target
    if (files.length === 0) return refuse('USAGE', `there are no files to put at ${shown(target.value)}`)
    if (files[0][0] === '' && this.root.find(target.value) instanceof Folder)
      return fileOntoFolder(target.value, 'copy')
    const tree = buildTree(files)
    if (!tree.ok) return tree
    const fitting = fitBelow(target.value, files)
    if (!fitting.ok) return fitting
    const blocks = blocksOfNamed(files)
    if (!this.areWanted(blocks)) return collected()
    this.refer(blocks, 1)
    this.detach(target.value)
    this.root.attach(target.value, tree.value)
    owner.reservation = null
    return DONE
  }

  /** Jobs hold blocks and not paths, so those that read these files do not notice. */
  private move(from: string, to: string, overwrite: boolean): Result {
    const found = this.find(from)
    if (!found.ok) return found
    const { at, node } = found.value
    if (at.length === 0) return refuse('USAGE', 'mr:/ cannot be moved; name what is in it')
    const parsed = parsePath(to)
    if (!parsed.ok) return parsed
    const target = parsed.value
    if (overlap(at, target)) {
      const where = target.length < at.length ? 'onto a folder that holds it' : 'into itself'
      return refuse('USAGE', `${shown(at)} cannot be moved ${where}; name a path other than ${shown(target)}`)
    }
    const vacant =
      this.reservedByOther('', at) ?? this.vacancy('', to, overwrite ? 'output or file' : 'nothing')
    if (!vacant.ok) return vacant
    if (!(node instanceof Folder) && this.root.find(target) instanceof Folder)
      return fileOntoFolder(target, 'move')
    const fitting = fitBelow(target, filesOf(node))
    if (!fitting.ok) return fitting
    this.detach(target)
    this.root.detach(at)
    this.root.attach(target, node)
    return DONE
  }

  private reservedByOther(id: string, path: Path): Rejection | undefined {
    for (const [other, { reservation }] of this.owners.open) {
      if (other === id || !reservation || !overlap(reservation.path, path)) continue
      return refuse('EXISTS', `a job is writing ${shown(reservation.path)}; wait for it or use another path`)
    }
    return undefined
  }

  private vacancy(id: string, text: string, replacing: Replacing): Result<Path> {
    const parsed = parsePath(text)
    if (!parsed.ok) return parsed
    const path = parsed.value
    if (path.length === 0) return refuse('USAGE', 'mr:/ cannot be replaced; name a path below it')
    const above = this.root.fileAbove(path)
    if (above) return refuse('EXISTS', `${shown(above)} is a file, so it cannot hold ${shown(path)}`)
    const reserved = this.reservedByOther(id, path)
    if (reserved) return reserved
    const node = this.root.find(path)
    if (!node) return parsed
    if (replacing === 'nothing')
      return refuse('EXISTS', `${shown(path)} exists; pass --overwrite to replace it`)
    if (node instanceof Folder ? node.find([SUCCESS_FILE]) : replacing === 'output or file') return parsed
    return refuse('EXISTS', `${shown(path)} is not a job's output; remove it first with mrpeer fs rm`)
  }

  private find(text: string): Result<{ at: Path; node: TreeNode }> {
    const path = parsePath(text)
    if (!path.ok) return path
    const node = this.root.find(path.value)
    return node
      ? accept({ at: path.value, node })
      : refuse('NOT_FOUND', `${shown(path.value)} does not exist`)
  }

  private detach(path: Path): void {
    const node = this.root.detach(path)
    if (node) this.refer(blocksOfNamed(filesOf(node)), -1)
  }

  private refer(blocks: string[], by: number): void {
    for (const block of blocks) this.references.add(block, by)
    this.revision++
  }
}

/** A file whose whole path is past the limits could be neither named nor restored from a snapshot. */
function fitBelow(folder: Path, files: NamedFiles): Result {
  for (const [relativePath] of files) {
    const whole = parsePath(`${shown(folder)}/${relativePath}`)
    if (!whole.ok) return whole
  }
  return DONE
}

function fileOntoFolder(folder: Path, verb: 'copy' | 'move'): Rejection {
  return refuse(
    'EXISTS',
    `${shown(folder)} is a folder, which a file does not replace; end it in / to ${verb} into it`,
  )
}

function blocksOfNamed(files: NamedFiles): string[] {
  return blocksOf(files.map(([, file]) => file))
}

function entry(path: Path, node: TreeNode): PathEntry {
  return { path: pathText(path), size: node.size, file: node instanceof Folder ? null : node }
}

function closed(): Rejection {
  return refuse('FAILED', 'the upload expired or its job has ended; start it again')
}

function collected(): Rejection {
  return refuse('NOT_FOUND', 'a file was removed from the store while it was in use')
}
