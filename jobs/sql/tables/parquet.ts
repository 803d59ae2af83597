// Plans the scan of Parquet files: their columns, the row groups that can hold wanted rows, and each task's share.

import pMap from 'p-map'
import { listNames } from '../../formats/columns.ts'
import { InputError } from '../../formats/errors.ts'
import type { Entries, Piece } from '../../plan.ts'
import type { Bound } from '../plan/relation.ts'
import type { TableSpec } from '../script/readers.ts'
import type { ScanColumn } from '../step.ts'
import { pathList } from '../text.ts'
import { passing, pruneFiles, type TableFile, withPathColumns } from './files.ts'
import { CHUNK_START, IS_WANTED_CHUNK, openParquet, readParquet } from './parquet-files.ts'
import {
  LEAST_VALUE_BYTES,
  packed,
  type Scan,
  type ScanRequest,
  type Surroundings,
  sum,
  type Table,
  type TableColumn,
} from './table.ts'

const FOOTERS_AT_ONCE = 16
/** Opening a file costs about as much as reading this does. */
const FILE_BYTES = 64 * 1024
/** Floats are left out, since their bounds ignore NaN. */
const HAS_SOUND_BOUNDS =
  /^(U?(TINY|SMALL|BIG)INT|U?INTEGER|DECIMAL\(\d+,\d+\)|DATE|TIMESTAMP( WITH TIME ZONE)?|VARCHAR)$/
const TO_UNITE = 'read the files with read_parquet(…, union_by_name = true)'

/** A piece's `layout`: its rows within its file. */
export interface RowRange {
  from: number
  to: number
  isWhole: boolean
}

interface RowGroup extends Omit<RowRange, 'isWhole'> {
  file: TableFile
  fileRows: number
  start: number
  end: number
  /** Of the wanted columns, unpacked. */
  bytes: number
  /** The least and the greatest value of each column that a condition bounds. */
  ranges: Map<string, [string | null, string | null]>
}

export class ParquetTable implements Table {
  columns: TableColumn[] = []
  rows = 0
  private readonly paths = new Map<TableFile, string>()
  private readonly schemas = new Map<TableFile, Entries<string>>()
  private readonly bySignature = new Map<string, Entries<string>>()

  private constructor(
    private readonly files: TableFile[],
    private readonly spec: TableSpec,
    private readonly around: Surroundings,
  ) {}

  /** As in DuckDB, the first file gives the columns, so that the files of other partitions need not be opened. */
  static async open(files: TableFile[], spec: TableSpec, around: Surroundings): Promise<Table> {
    const table = new ParquetTable(files, spec, around)
    const { session } = around
    const paths = await table.pathsOf(spec.isUnionByName ? files : files.slice(0, 1))
    const own = await session.describe(`FROM ${readParquet(paths, spec.isUnionByName)}`)
    if (!spec.isUnionByName) table.schemas.set(files[0], own)
    const [[rows]] = await session.rows<[bigint]>(
      `SELECT num_rows FROM parquet_file_metadata(${pathList(paths.slice(0, 1))})`,
    )
    table.rows = Math.ceil((Math.max(Number(rows), 1) * sum(files.map(({ size }) => size))) / files[0].size)
    table.columns = withPathColumns(
      own.map(([name, type]) => ({ name, type, origin: 'file' })),
      files,
      spec,
    )
    return table
  }

  async isNative(): Promise<boolean> {
    const { files, columns } = this
    if (!files.every(({ local }) => local) || columns.some(({ origin }) => origin !== 'file')) return false
    await this.readSchemas(files)
    return new Set(files.map((file) => JSON.stringify(this.schemas.get(file)))).size === 1
  }

  async scan(request: ScanRequest): Promise<Scan> {
    const { columns } = request
    const files = await pruneFiles(this.files, request, this.around.session)
    const own = columns.filter(({ origin }) => origin === 'file')
    await this.readSchemas(files)
    await this.checkColumns(files, own)
    const bounds = request.conditions
      .flatMap((condition) => condition.bounds)
      .filter(({ column }) => own.some(({ as, type }) => as === column && HAS_SOUND_BOUNDS.test(type)))
    const groups = await this.withinBounds(await this.rowGroups(files, own, bounds), own, bounds)

    const rows = sum(groups.map(({ from, to }) => to - from))
    const values = Math.max(columns.length, 1)
    const valueBytes = Math.max(
      sum(groups.map(({ bytes }) => bytes)) / (rows * values || 1),
      LEAST_VALUE_BYTES,
    )
    const costOf = ({ from, to }: RowGroup): number =>
      (to - from) * values * valueBytes + (from ? 0 : FILE_BYTES)
    const shares = packed(groups, costOf, request.splitBytes(sum(groups.map(costOf))))
    return {
      input: { kind: 'parquet', columns, isUnionByName: this.spec.isUnionByName ?? false },
      shares: shares.map((share) => ({ pieces: piecesOf(share), parts: [] })),
      rows,
      valueBytes,
      isCheap: true,
    }
  }

  private pathsOf(files: TableFile[]): Promise<string[]> {
    const pathOf = async (file: TableFile): Promise<string> => {
      const path = this.paths.get(file) ?? (await openParquet(file.index, this.around))
      this.paths.set(file, path)
      this.around.attempt.tick()
      return path
    }
    return pMap(files, pathOf, { concurrency: FOOTERS_AT_ONCE })
  }

  /** Files that declare their columns alike are described only once. */
  private async readSchemas(all: TableFile[]): Promise<void> {
    const files = all.filter((file) => !this.schemas.has(file))
    if (files.length === 0) return
    const { session } = this.around
    const paths = await this.pathsOf(files)
    const signatures = new Map(
      await session.rows<[string, string]>(
        `SELECT file_name, md5(list((name, type, repetition_type, num_children, converted_type, logical_type, duckdb_type)
           ORDER BY column_id)::VARCHAR) FROM parquet_schema(${pathList([...new Set(paths)])}) GROUP BY ALL`,
      ),
    )
    for (const [at, file] of files.entries()) {
      const signature = signatures.get(paths[at]) as string
      const schema =
        this.bySignature.get(signature) ?? (await session.describe(`FROM ${readParquet([paths[at]])}`))
      this.bySignature.set(signature, schema)
      this.schemas.set(file, schema)
    }
  }

  /** DuckDB would cast a later file's values to the first one's type, even if that rounds them. */
  private async checkColumns(files: TableFile[], columns: ScanColumn[]): Promise<void> {
    if (this.spec.isUnionByName) return
    const oneOfEach = new Map(files.map((file) => [this.schemas.get(file) as Entries<string>, file]))
    for (const [schema, file] of oneOfEach) {
      for (const { name, type } of columns) {
        const own = typeIn(schema, name)
        if (own === undefined) {
          const names = listNames(schema.map(([other]) => other))
          throw new InputError(
            `${file.name} has no column ${JSON.stringify(name)}, which ${this.files[0].name} has; its columns are ${names}. To take it as null, ${TO_UNITE}`,
          )
        }
        if (own === type || (await this.holds(type, own))) continue
        throw new InputError(
          `The column ${JSON.stringify(name)} is ${own} in ${file.name}, and ${type} in ${this.files[0].name}; ${TO_UNITE}`,
        )
      }
    }
  }

  private async holds(type: string, other: string): Promise<boolean> {
    const [[, united]] = await this.around.session.describe(
      `SELECT NULL::${type} UNION ALL SELECT NULL::${other}`,
    )
    return united === type
  }

  private async rowGroups(files: TableFile[], columns: ScanColumn[], bounds: Bound[]): Promise<RowGroup[]> {
    if (files.length === 0) return []
    const paths = await this.pathsOf(files)
    const bounded = columns.filter(({ as }) => bounds.some(({ column }) => column === as))
    type Row = [string, number, number, number, number, [string, string | null, string | null][] | null]
    const rows = await this.around.session.rows<Row>(
      `SELECT file_name, any_value(row_group_num_rows)::DOUBLE, min(${CHUNK_START})::DOUBLE,
         max(${CHUNK_START} + total_compressed_size)::DOUBLE,
         coalesce(sum(total_uncompressed_size) FILTER (${IS_WANTED_CHUNK}), 0)::DOUBLE,
         list([path_in_schema, stats_min_value, stats_max_value]) FILTER (list_contains($2::JSON::VARCHAR[], path_in_schema)
           AND min_is_exact IS NOT FALSE AND max_is_exact IS NOT FALSE)
       FROM parquet_metadata(${pathList([...new Set(paths)])}) GROUP BY file_name, row_group_id ORDER BY row_group_id`,
      [columns, bounded].map((list) => JSON.stringify(list.map(({ name }) => name))),
    )
    const byPath = new Map(paths.map((path): [string, Row[]] => [path, []]))
    for (const row of rows) if (row[1] > 0) byPath.get(row[0])?.push(row)
    return files.flatMap((file, at) => {
      const own = byPath.get(paths[at]) as Row[]
      const fileRows = sum(own.map(([, count]) => count))
      const schema = this.schemas.get(file) as Entries<string>
      const isComparable = (name: string): boolean =>
        bounded.some((column) => column.name === name && column.type === typeIn(schema, name))
      let to = 0
      return own.map(([, count, start, end, bytes, found]): RowGroup => {
        const ranges: RowGroup['ranges'] = new Map()
        for (const [name, least, most] of found ?? []) if (isComparable(name)) ranges.set(name, [least, most])
        to += count
        return { file, fileRows, from: to - count, to, start, end, bytes, ranges }
      })
    })
  }

  private async withinBounds(
    groups: RowGroup[],
    columns: ScanColumn[],
    bounds: Bound[],
  ): Promise<RowGroup[]> {
    if (bounds.length === 0) return groups
    const bounded = bounds.map(({ column }) => columns.find(({ as }) => as === column) as ScanColumn)
    return passing(groups, this.around.session, {
      textsOf: ({ ranges }) =>
        bounds.map(({ isLower }, at) => ranges.get(bounded[at].name)?.[Number(isLower)] ?? null),
      values: ['texts'],
      conditions: bounds.map(
        ({ isLower, value }, at) =>
          `(TRY_CAST(texts[${at + 1}] AS ${bounded[at].type}) ${isLower ? '>=' : '<='} ${value.sql}) IS NOT FALSE`,
      ),
    })
  }
}

function typeIn(schema: Entries<string>, name: string): string | undefined {
  return schema.find(([other]) => other.toLowerCase() === name.toLowerCase())?.[1]
}

/** Row groups that follow each other in a file make one piece. */
function piecesOf(groups: RowGroup[]): Piece[] {
  const runs: RowGroup[] = []
  for (const group of groups) {
    const last = runs.at(-1)
    if (last?.file === group.file && last.to === group.from)
      Object.assign(last, { to: group.to, end: group.end })
    else runs.push({ ...group })
  }
  return runs.map(({ file, fileRows, from, to, start, end }) => ({
    file: file.index,
    start,
    end: Math.max(start, end),
    layout: JSON.stringify({ from, to, isWhole: to - from === fileRows } satisfies RowRange),
    ...(file.folderColumns.length > 0 && { folderColumns: file.folderColumns }),
  }))
}
