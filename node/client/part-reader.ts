// Reads the parts of an output outside any task, with the readers that a job would use.

import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Cursor } from '../../jobs/formats/cursor.ts'
import { type FormatContext, type InputAccess, planSplits, readSplit } from '../../jobs/formats/index.ts'
import { hasMagic, MAGIC } from '../../jobs/formats/pairs/page.ts'
import { SourceFile } from '../../jobs/formats/source.ts'
import { csv, type FileSpec } from '../../jobs/formats/spec.ts'
import { firstRowOf, headingOf } from '../../jobs/formats/table/heading.ts'
import type { InputFile, Segment } from '../../jobs/index.ts'
import type { OldTable } from '../../jobs/task.ts'
import { messageOf, ownName } from '../../storage/index.ts'
import { MrpeerError } from '../errors.ts'

/** Gives the bytes from `position` on: at least one, and at most `length`. */
type Fetch = (position: number, length: number) => AsyncIterable<Uint8Array>

/** It is either `local` or fetched. */
export interface Part extends Pick<InputFile, 'size' | 'local'> {
  fetch?: Fetch
}

/** How a query writes CSV, so that none of it is guessed from the rows. */
const QUERY_CSV = csv({ delimiter: ',', escape: '"', header: true, skipLines: 0, totals: false, trim: false })

/** Only a job's own reader looks at more than the parameters. */
const NO_JOB = { params: {} } as FormatContext

/** The parts are planned together, so that a partition column has one type in all of them. */
export async function* readParts(
  output: string,
  parts: [path: string, Part][],
  given?: FileSpec,
): AsyncGenerator<unknown> {
  const folder = output.replace(/\/+$/, '')
  const files = parts.map(([path, { size, local }]) => ({ name: `${folder}/${path}`, size, local }))
  const staging = new Staging()
  const access = accessTo(
    files,
    parts.map(([, part]) => part),
    staging,
  )
  let name = output
  try {
    const input = given ?? (await guessFormat(files, access))
    const request = {
      ...access,
      fileCount: files.length,
      inputs: [folder],
      params: {},
      splitBytes: Number.MAX_SAFE_INTEGER,
    }
    const splits = await planSplits(input, request)
    for (const piece of splits.flatMap((split) => ('pieces' in split ? split.pieces : []))) {
      name = files[piece.file].name
      for await (const batch of readSplit(input, { pieces: [piece] }, access, NO_JOB)) {
        for (let index = 0; index < batch.count; index++) yield batch.record(index)
      }
    }
  } catch (cause) {
    throw new MrpeerError('FAILED', `Cannot read ${name}: ${messageOf(cause)}`, { cause })
  } finally {
    await staging.close()
  }
}

/** What a part shows of its table's columns. */
export async function describePart(name: string, part: Part, isForQuery = false): Promise<OldTable> {
  const staging = new Staging()
  const source = new SourceFile(0, accessTo([{ name, size: part.size, local: part.local }], [part], staging))
  try {
    if (isForQuery) return await headingOf(source)
    if (!name.endsWith('.parquet')) return { kind: 'text', firstRow: await firstRowOf(source) }
    const { readOwnColumns } = await import('../../jobs/formats/parquet/footer.ts')
    const columns = await readOwnColumns(source)
    return columns
      ? { kind: 'parquet', columns }
      : { kind: 'unknown', reason: `another program wrote ${name}` }
  } catch (error) {
    return { kind: 'unknown', reason: `${name} could not be read (${messageOf(error)})` }
  } finally {
    await staging.close()
  }
}

function accessTo(files: InputFile[], parts: Part[], staging: Staging): InputAccess {
  return {
    files,
    encoding: 'utf-8',
    stage: (file, position, length) => staging.stage((parts[file].fetch as Fetch)(position, length)),
    notice() {},
  }
}

/** Parquet and a query's parts are known by their names, and `pairs` by its first bytes. Anything else is read as lines. */
async function guessFormat(files: InputFile[], access: InputAccess): Promise<FileSpec> {
  const first = files.findIndex(({ size }) => size > 0)
  if (first < 0) return 'lines'
  if (files[first].name.endsWith('.parquet')) return 'parquet'
  if (files[first].name.endsWith('.jsonl')) return 'jsonl'
  if (files[first].name.endsWith('.csv')) return QUERY_CSV
  const cursor = new Cursor(new SourceFile(first, access).chunks(0, MAGIC.length), 0)
  try {
    return hasMagic(await cursor.peek(MAGIC.length)) ? 'pairs' : 'lines'
  } finally {
    await cursor.close()
  }
}

/** Readers take bytes from files. They open each as soon as they are given it, so it can go when the next has come. */
class Staging {
  private dir?: Promise<string>
  private count = 0
  private latest?: string

  async stage(bytes: AsyncIterable<Uint8Array>): Promise<Segment> {
    this.dir ??= mkdtemp(join(tmpdir(), ownName('')))
    const path = join(await this.dir, String(this.count++))
    await writeFile(path, bytes)
    const { size } = await stat(path)
    if (this.latest) await rm(this.latest, { force: true })
    this.latest = path
    return { path, offset: 0, length: size }
  }

  async close(): Promise<void> {
    if (this.dir) await rm(await this.dir, { recursive: true, force: true, maxRetries: 3 })
  }
}
