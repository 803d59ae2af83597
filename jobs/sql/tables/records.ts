// Plans the scan of CSV, JSON or text. A job's own readers find the records, so a file has the same rows in both.
// The types are fixed here, from a sample.

import { listNames } from '../../formats/columns.ts'
import { readTable } from '../../formats/csv/table.ts'
import { Cursor } from '../../formats/cursor.ts'
import { InputError } from '../../formats/errors.ts'
import type { OpenFile } from '../../formats/format.ts'
import { planSplits } from '../../formats/index.ts'
import { SourceFile } from '../../formats/source.ts'
import type { CsvOptions, CsvRow, FileSpec } from '../../formats/spec.ts'
import { encodingOf } from '../../formats/text/charset.ts'
import { isOneDocument } from '../../formats/text/jsonl.ts'
import { TextFile, TOP_BYTES } from '../../formats/text/text-file.ts'
import type { Entries, Piece } from '../../plan.ts'
import type { TableFormat, TableSpec } from '../script/readers.ts'
import type { RecordsInput } from '../step.ts'
import { literal } from '../text.ts'
import { pruneFiles, withPathColumns } from './files.ts'
import { inferJson, type JsonSample } from './json-types.ts'
import { readRecords, recordAt } from './reading.ts'
import {
  LEAST_VALUE_BYTES,
  type Scan,
  type ScanRequest,
  type Surroundings,
  sum,
  type Table,
  type TableColumn,
  type TableFile,
} from './table.ts'
import { MarkGuess, TypeGuess } from './text-types.ts'

/** As in DuckDB. */
const SAMPLE_ROWS = 20_480
const SAMPLE_FILES = 32
/** Parsing a byte costs about this many times as much as reading one of Parquet. */
const PARSING_COST = 4
const CHEAP_BYTES = 256 * 1024
/** For an estimate where there is no sample. */
const ROW_BYTES = 100

const IS_FRACTIONAL = /^(FLOAT|DOUBLE|DECIMAL\(\d+,\d+\))$/

type Reading = Pick<RecordsInput, 'format' | 'isBare'> & { types: Entries<string>; withCommas?: string[] }

export class RecordsTable implements Table {
  columns: TableColumn[] = []
  rows = 0
  private reading!: Reading
  private rowBytes = ROW_BYTES

  private constructor(
    private readonly files: TableFile[],
    private readonly spec: TableSpec,
    private readonly around: Surroundings,
  ) {}

  static async open(
    format: TableFormat,
    files: TableFile[],
    spec: TableSpec,
    around: Surroundings,
  ): Promise<Table> {
    const table = new RecordsTable(files, spec, around)
    if (format === 'csv') table.reading = await table.readCsv(spec.csv ?? {})
    else if (format === 'json') table.reading = await table.readJson()
    else table.reading = { format, types: [[format === 'lines' ? 'line' : 'content', 'VARCHAR']] }
    table.rows = Math.ceil(sum(files.map(({ size }) => size)) / table.rowBytes)
    table.columns = withPathColumns(await table.withDeclaredTypes(), files, spec)
    if (format === 'file') table.columns.unshift({ name: 'filename', type: 'VARCHAR', origin: 'filename' })
    return table
  }

  async isNative(): Promise<boolean> {
    return this.files.length === 1 && this.files[0].size <= CHEAP_BYTES
  }

  async scan(request: ScanRequest): Promise<Scan> {
    const { columns, limit } = request
    const { spec, around, rowBytes } = this
    const { format, isBare } = this.reading
    const files = await pruneFiles(this.files, request, around.session)
    const bytes = sum(files.map(({ size }) => size))
    const isOwn = ({ origin }: TableColumn): boolean => origin === 'file'
    const readsAllColumns =
      !spec.hasAllColumns && columns.filter(isOwn).length === this.columns.filter(isOwn).length
    const isUnionByName = spec.isUnionByName ?? false
    // The first rows are found soonest by one task, which stops there.
    const splitBytes = limit === undefined ? request.splitBytes(bytes, PARSING_COST) : Infinity
    const splits = await this.split(files, Math.ceil(splitBytes))
    return {
      input: {
        kind: 'records',
        format,
        columns,
        isUnionByName,
        nulls: spec.nulls,
        isBare,
        knownFields: readsAllColumns ? this.reading.types.map(([name]) => name) : undefined,
        limit,
      },
      shares: (limit === undefined && splits.length > 0 ? splits : [splits.flat()]).map((pieces) => ({
        pieces,
        parts: [],
      })),
      rows: Math.min(Math.ceil(bytes / rowBytes), limit ?? Infinity),
      valueBytes: Math.max(rowBytes / this.columns.length, LEAST_VALUE_BYTES),
      isCheap: bytes <= CHEAP_BYTES,
    }
  }

  private async split(files: TableFile[], splitBytes: number): Promise<Piece[][]> {
    const { access } = this.around
    const splits = await planSplits(this.reading.format, {
      ...access,
      files,
      fileCount: files.length,
      stage: (file, position, length) => access.stage(files[file].index, position, length),
      inputs: this.spec.paths,
      params: {},
      splitBytes,
      choices: this.around.attempt.choices,
    })
    return splits.map((split) =>
      ('pieces' in split ? split.pieces : []).map((piece) => {
        const { index, folderColumns } = files[piece.file]
        return { ...piece, file: index, folderColumns }
      }),
    )
  }

  private async withDeclaredTypes(): Promise<TableColumn[]> {
    const { types: given = [], hasAllColumns, paths } = this.spec
    const columns = (hasAllColumns ? given : this.reading.types).map(
      ([name, type]): TableColumn => ({
        name,
        type,
        origin: 'file',
        hasDecimalComma: this.reading.withCommas?.includes(name),
      }),
    )
    for (const [name, text] of given) {
      const column = columns.find((other) => other.name.toLowerCase() === name.toLowerCase())
      if (!column) {
        const names = listNames(columns.map((other) => other.name))
        throw new InputError(
          `${paths[0]} has no column ${JSON.stringify(name)} to give a type; its columns are ${names}`,
        )
      }
      // DuckDB reads the type from a string, so the user's text never becomes SQL.
      const [[, type]] = await this.around.session.describe(
        `SELECT from_json('null', to_json(${literal(text)}))`,
      )
      Object.assign(column, {
        type,
        isDeclared: true,
        hasDecimalComma: column.hasDecimalComma && IS_FRACTIONAL.test(type),
      })
    }
    return columns
  }

  private async readCsv(options: CsvOptions): Promise<Reading> {
    const { isUnionByName, isAllText, nulls = [] } = this.spec
    const format: FileSpec = { format: 'csv', options }
    const guesses = new Map<string, TypeGuess>()
    let delimiter: string | undefined
    for (const file of this.files) {
      const table = await atTopOf(file, this.around, async (open) => (await readTable(open, options))?.table)
      const names = table?.names ?? []
      delimiter ??= table?.dialect.delimiter
      // Another file may spell a name in another case.
      const known = new Set([...guesses.keys()].map((name) => name.toLowerCase()))
      for (const name of names) if (!known.has(name.toLowerCase())) guesses.set(name, new TypeGuess())
      if (guesses.size > 0 && !isUnionByName) break
    }
    if (guesses.size === 0)
      throw new InputError(`${this.spec.paths[0]} has no header, so its columns are unknown`)
    // Spreadsheets put semicolons between fields where a comma marks the decimals.
    const mayHaveCommas = options.decimalComma ?? delimiter === ';'
    const marks = new Map(
      mayHaveCommas ? [...guesses.keys()].map((name) => [name, new MarkGuess(options.decimalComma)]) : [],
    )
    await this.sample(format, (record) => {
      const row = record as CsvRow
      for (const [name, guess] of guesses) {
        const text = !isAllText && name in row ? row[name] : ''
        if (text.trim() === '' || nulls.includes(text)) continue
        guess.see(text.trim())
        marks.get(name)?.see(text.trim())
      }
    })
    const withCommas = [...marks].flatMap(([name, { isComma }]) => (isComma ? name : []))
    const types = [...guesses].map(([name, { type }]): [string, string] => {
      if (withCommas.includes(name)) return [name, 'DOUBLE']
      return [name, type === 'DOUBLE' && marks.get(name)?.mayBePoint === false ? 'VARCHAR' : type]
    })
    return { format, types, withCommas }
  }

  private async readJson(): Promise<Reading> {
    const { spec, around } = this
    const format = spec.json ?? ((await this.hasDocuments()) ? 'json' : 'jsonl')
    if (spec.hasAllColumns) return { format, types: [] }
    const sample: JsonSample = { records: [], texts: [] }
    await this.sample(format, (record, text) => {
      sample.records.push(record)
      sample.texts.push(text)
    })
    return { format, ...(await inferJson(sample, spec.paths[0], around)) }
  }

  /** A file of one line could be of either kind, so the first may not tell. */
  private async hasDocuments(): Promise<boolean> {
    for (const file of this.files.slice(0, SAMPLE_FILES)) {
      const { text } = await atTopOf(file, this.around, (open) => new TextFile(open, '\n').preview(TOP_BYTES))
      if (isOneDocument(file.name, text)) return true
    }
    return false
  }

  /** Shows `see` the first records, of the first files. */
  private async sample(format: FileSpec, see: (record: unknown, text: string) => void): Promise<void> {
    const { sampleRows, isUnionByName } = this.spec
    const wanted = sampleRows ?? SAMPLE_ROWS
    const files = sampleRows || isUnionByName ? this.files : this.files.slice(0, SAMPLE_FILES)
    let [rows, bytes] = [0, 0]
    for (const { index: file, size } of files) {
      // Where files may differ, each has its say.
      const last = isUnionByName ? rows + Math.ceil(wanted / Math.min(files.length, SAMPLE_FILES)) : wanted
      if (rows >= last) break
      let end = size
      await readRecords(format, { file, start: 0, end }, this.around, (batch) => {
        for (let at = 0; at < batch.count && rows < last; at++, rows++)
          see(recordAt(batch, at), batch.text?.(at) ?? '')
        if (rows === last) end = batch.offset(batch.count - 1)
        return rows < last
      })
      bytes += end
    }
    if (rows > 0 && bytes > 0) this.rowBytes = bytes / rows
  }
}

export async function atTopOf<Result>(
  { index, name }: TableFile,
  { access }: Surroundings,
  read: (open: OpenFile) => Promise<Result>,
): Promise<Result> {
  const cursor = new Cursor(new SourceFile(index, access).chunks(0, TOP_BYTES), 0)
  const open = { name, encoding: access.encoding, cursor }
  try {
    return await read({ ...open, encoding: await encodingOf(open) })
  } finally {
    await cursor.close()
  }
}
