// Sees to it that a peer which returns after a takeover offers its old files back, through crashes and failures.

import { readFile, rename, writeFile } from 'node:fs/promises'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { sync } from '../bytes.ts'
import { ignoring, messageOf } from '../errors.ts'
import type { NamedFiles } from '../files.ts'
import type { OldLogs } from '../services.ts'
import { blocksIn, Salvage, type SalvageParts } from './salvage.ts'

const LIST_VERSION = 1
const FIRST_RETRY_MS = 1000
const LAST_RETRY_MS = 600_000

/** What one old log has yet to offer. */
interface Backlog {
  files: NamedFiles
  blocks: Set<string>
  /** The list on disk has more files than these. */
  isUnsaved: boolean
  /** No pass has gone through them since this peer started. */
  isNew: boolean
}

/**
 * Until a pass has settled some of its files, the old log itself says what is to be offered. From then on a list
 * beside it does, which only shrinks. A pass is safe to repeat, so a crash before the list is written costs nothing.
 */
export class Recovery {
  /** Why files have not come back yet, a sentence for each old log. */
  problems: string[] = []
  private readonly logs: OldLogs
  private readonly backlogs = new Map<string, Promise<Backlog>>()
  private pause = new AbortController()

  constructor(private readonly parts: SalvageParts) {
    this.logs = parts.host.oldLogs
  }

  /** For when the master or the members have changed. */
  wake(): void {
    this.pause.abort()
  }

  /**
   * The blocks that may be collected. The new cluster takes an upload that was open at the takeover for abandoned,
   * though the old one may have completed it. A log is set aside before its peer joins, so no order comes too early.
   */
  async withoutSpared(blocks: string[]): Promise<string[]> {
    const loading = (await this.logs.paths()).map((path) => this.backlogOf(path))
    // A log that cannot be read may name any block.
    const backlogs = await Promise.all(loading).catch(() => undefined)
    if (!backlogs) return []
    return blocks.filter((block) => !backlogs.some((backlog) => backlog.blocks.has(block)))
  }

  /** It goes on until the signal aborts. */
  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', () => this.wake())
    for (let retryMs = FIRST_RETRY_MS; !signal.aborted; ) {
      this.pause = new AbortController()
      const problems = await this.pass(signal).catch((error) => [cannotLook(error)])
      if (signal.aborted) return
      for (const problem of problems) if (!this.problems.includes(problem)) this.parts.host.warn(problem)
      this.problems = problems
      const pauseMs = problems.length > 0 ? retryMs : LAST_RETRY_MS
      await sleep(pauseMs, undefined, { signal: this.pause.signal, ref: false }).catch(() => {})
      retryMs = this.pause.signal.aborted ? FIRST_RETRY_MS : Math.min(2 * retryMs, LAST_RETRY_MS)
    }
  }

  private async pass(signal: AbortSignal): Promise<string[]> {
    const problems: string[] = []
    for (const path of await this.logs.paths()) {
      const backlog = await this.backlogOf(path).catch((failure) => void problems.push(cannotLook(failure)))
      if (!backlog) continue
      const error = await this.workOff(path, backlog, signal).catch((failure) => failure)
      if (backlog.files.length > 0) problems.push(describe(path, backlog.files, error))
      else if (error) problems.push(`Cannot write ${listPath(path)}: ${messageOf(error)}`)
    }
    return problems
  }

  /** Gives the failure that kept some files back, if one did. */
  private async workOff(path: string, backlog: Backlog, signal: AbortSignal): Promise<unknown> {
    const salvage = new Salvage(this.parts, backlog.isNew, signal)
    const { left, error } = await salvage.run(backlog.files)
    signal.throwIfAborted()
    if (!error) backlog.isNew = false
    if (left.length < backlog.files.length) {
      backlog.files = left
      backlog.blocks = blocksIn(left)
      backlog.isUnsaved = true
    }
    if (backlog.isUnsaved) await writeList(listPath(path), left)
    backlog.isUnsaved = false
    return error
  }

  private backlogOf(path: string): Promise<Backlog> {
    const backlog = this.backlogs.get(path) ?? this.load(path).then(backlogWith)
    this.backlogs.set(path, backlog)
    backlog.catch(() => this.backlogs.delete(path))
    return backlog
  }

  private async load(path: string): Promise<NamedFiles> {
    try {
      return (await readList(listPath(path))) ?? (await this.logs.files(path))
    } catch (error) {
      throw new Error(
        `${messageOf(error)}. This peer frees no blocks until it can read ${path}; to give up, delete that file.`,
      )
    }
  }
}

function backlogWith(files: NamedFiles): Backlog {
  return { files, blocks: blocksIn(files), isUnsaved: false, isNew: true }
}

function cannotLook(error: unknown): string {
  return `Cannot look for files from before a takeover: ${messageOf(error)}`
}

function describe(log: string, files: NamedFiles, error: unknown): string {
  const names = `mr:/${files[0][0]}${files.length > 1 ? ` and ${files.length - 1} more` : ''}`
  const cause = error ? messageOf(error) : 'the peers that hold the data are down; restart them'
  return `Not yet recovered from before a takeover: ${names} (${cause}). To give up, delete ${log}.`
}

function listPath(log: string): string {
  return `${log}.unrecovered`
}

async function readList(path: string): Promise<NamedFiles | undefined> {
  const text = await readFile(path, 'utf8').catch(ignoring('ENOENT'))
  if (text === undefined) return undefined
  const { version, files } = JSON.parse(text)
  if (version !== LIST_VERSION) throw new Error(`${path} has the unknown format ${version}`)
  return files
}

async function writeList(path: string, files: NamedFiles): Promise<void> {
  const unfinished = `${path}.new`
  await writeFile(unfinished, JSON.stringify({ version: LIST_VERSION, files }), { mode: 0o600 })
  await sync(unfinished)
  await rename(unfinished, path)
  await sync(dirname(path))
}
