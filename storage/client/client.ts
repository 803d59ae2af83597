import { randomUUID } from 'node:crypto'
import { resolve } from 'node:path'
import { COPIES } from '../blocks/placement.ts'
import type { TransferOptions } from '../blocks/write-files.ts'
import { forUser, StorageError } from '../errors.ts'
import { refusePartOfTable } from '../external/local-tables.ts'
import { walk } from '../external/walk.ts'
import type { NamedFiles, StoredFile } from '../files.ts'
import type { Bytes, GatewayCall, ListEntry } from '../services.ts'
import { type CheckReport, checkStore } from './check.ts'
import { readFiles } from './read.ts'
import { save } from './save.ts'
import { Upload } from './upload.ts'

interface Abortable {
  signal?: AbortSignal
}

export interface CopyOptions extends TransferOptions {
  /** Replaces a file or a job's output folder, and never any other folder. */
  overwrite?: boolean
}

export interface GetOptions extends CopyOptions {
  /** Replaces only the partitions that `path` has, in a job's output folder. */
  overwritePartitions?: boolean
}

export interface PutResult {
  /** The fewest copies that any block was written with: three, unless fewer peers were running. */
  copies: number
  /** A sentence for the user, when that is fewer than three. */
  warning?: string
}

function putResult(path: string, copies: number): PutResult {
  if (copies >= COPIES) return { copies }
  const warning =
    `${path} has ${copies} of the usual ${COPIES} copies, because too few peers are running. ` +
    'Start more peers, and the other copies are made by themselves.'
  return { copies, warning }
}

/** The store as the user's machine sees it, through any one peer. Store paths may leave out `mr:`. */
export class StoreClient {
  constructor(private readonly call: GatewayCall) {}

  /** @internal An upload whose files are not yet known. */
  openUpload({ signal }: Abortable = {}): Promise<Upload> {
    return Upload.open(this.call, signal)
  }

  /** Copies a file, or a folder with its hidden files too, to exactly `path`, where it appears all at once. */
  async put(local: string, path: string, options: CopyOptions = {}): Promise<PutResult> {
    const { signal, overwrite = false } = options
    const found = await walk(resolve(local), () => 'take', true)
    if (found.length === 0) throw new StorageError('USAGE', `${local} holds no files`)
    if (found[0].below !== '') await refusePartOfTable(local)
    const upload = await Upload.open(this.call, signal, { path, overwrite })
    await upload.write(found, options)
    const files: NamedFiles = found.map(({ below }, i) => [below, upload.files[i]])
    const request = { request: randomUUID(), owner: upload.owner, path, files, overwrite }
    try {
      await this.call((gateway) => gateway.put(request, signal), signal)
      upload.handOver()
    } catch (error) {
      await upload.abandon()
      throw error
    }
    return putResult(path, upload.copies)
  }

  /** @internal What `put` would say of the files at or below `path`, going by the copies that they have now. */
  async copiesAt(path: string, { signal }: Abortable = {}): Promise<PutResult> {
    const { entries } = await this.call((gateway) => gateway.list({ path, deep: true }, signal), signal)
    const fewest = entries.reduce((least, { copies }) => Math.min(least, copies ?? COPIES), COPIES)
    return putResult(path, fewest)
  }

  /** Copies a file or a folder to exactly `local`, where it appears whole or not at all. */
  async get(path: string, local: string, options: GetOptions = {}): Promise<void> {
    await this.getListed(path, await this.files(path, options), local, options)
  }

  /** @internal As `get`, for a caller that has the list of files already. */
  async getListed(path: string, files: NamedFiles, local: string, options: GetOptions): Promise<void> {
    const body = this.readCounting(
      files.map(([, file]) => file),
      options,
    )
    try {
      await save(files, body, resolve(local), options.overwrite ?? false, options.overwritePartitions)
    } catch (error) {
      throw forUser(`cannot fetch ${path}`, error)
    }
  }

  /** Every file at or below `path`, hidden ones too, in the order of their names. */
  async files(path: string, { signal }: Abortable = {}): Promise<NamedFiles> {
    return (await this.call((gateway) => gateway.files({ path }, signal), signal)).files
  }

  read(file: StoredFile, { signal }: Abortable = {}): Bytes {
    return readFiles(this.call, [file], signal)
  }

  async list(path: string, { signal }: Abortable = {}): Promise<ListEntry[]> {
    return (await this.call((gateway) => gateway.list({ path }, signal), signal)).entries
  }

  async remove(
    path: string,
    { recursive = false, signal }: Abortable & { recursive?: boolean } = {},
  ): Promise<void> {
    const request = { request: randomUUID(), path, recursive }
    await this.call((gateway) => gateway.remove(request, signal), signal)
  }

  /** Renames a file or a folder to exactly `to`, all at once. */
  async move(
    from: string,
    to: string,
    { overwrite = false, signal }: Pick<CopyOptions, 'overwrite' | 'signal'> = {},
  ): Promise<void> {
    const request = { request: randomUUID(), from, to, overwrite }
    await this.call((gateway) => gateway.move(request, signal), signal)
  }

  check({ signal }: Abortable = {}): Promise<CheckReport> {
    return checkStore(this.call, signal)
  }

  private async *readCounting(files: StoredFile[], { signal, onBytes }: TransferOptions): Bytes {
    const totalBytes = files.reduce((sum, { size }) => sum + size, 0)
    let doneBytes = 0
    for await (const bytes of readFiles(this.call, files, signal)) {
      signal?.throwIfAborted()
      doneBytes += bytes.length
      onBytes?.(doneBytes, totalBytes)
      yield bytes
    }
  }
}
