// Plans the scan of Parquet files: their columns, the row groups that can hold wanted rows, and each task's share.

import type { FileMetaData } from 'hyparquet'
import pMap from 'p-map'
import { listNames } from '../../formats/columns.ts'
import { InputError } from '../../formats/errors.ts'
import type { Entries } from '../../plan.ts'
import type { Bound } from '../plan/relation.ts'
import type { TableSpec } from '../script/readers.ts'
import type { ScanColumn } from '../step.ts'
import { folded, literal, pathList } from '../text.ts'
import { passing, pruneFiles, withPathColumns } from './files.ts'
import { openParquet, type ParquetFile, readParquet } from './parquet-files.ts'
import { hasPlainNames, packedSteadily, rowGroupsOf, shareOf, zoneOf } from './row-groups.ts'
import {
  LEAST_VALUE_BYTES,
  packed,
  type RowGroup,
  type Scan,
  type ScanRequest,
  type Surroundings,
  sum,
  type Table,
  type TableColumn,
  type TableFile,
  type Zone,
} from './table.ts'

const FOOTERS_AT_ONCE = 16
/** Opening a file costs about as much as reading this does. */
const FILE_BYTES = 64 * 1024
/** Floats are left out, since their bounds ignore NaN. */
const HAS_SOUND_BOUNDS =
  /^(U?(TINY|SMALL|BIG)INT|U?INTEGER|DECIMAL\(\d+,\d+\)|DATE|TIMESTAMP( WITH TIME ZONE)?|VARCHAR)$/
const IS_INTEGER = /^U?((TINY|SMALL|BIG)INT|INTEGER)$/
const TO_UNITE = 'read the files with read_parquet(…, union_by_name = true)'

/** What files share that declare their columns alike. */
interface Schema {
  number: number
  columns: Entries<string>
  hasPlainNames: boolean
}

export class ParquetTable implements Table {
  columns: TableColumn[] = []
  rows = 0
  private readonly opened = new Map<TableFile, ParquetFile>()
  private readonly schemas = new Map<TableFile, Schema>()
  private readonly bySignature = new Map<string, Schema>()

  private constructor(
    private readonly files: TableFile[],
    private readonly spec: TableSpec,
    private readonly around: Surroundings,
  ) {}

  /** As in DuckDB, the first file gives the columns, so that the files of other partitions need not be opened. */
  static async open(files: TableFile[], spec: TableSpec, around: Surroundings): Promise<Table> {
    const table = new ParquetTable(files, spec, around)
    const [first] = await table.withFooters(
      spec.isUnionByName ? files : files.slice(0, 1),
      (_, { num_rows }) => Number(num_rows),
    )
    const own = spec.isUnionByName
      ? await around.session.describe(
          `FROM ${readParquet(
            files.map((file) => table.pathOf(file)),
            true,
          )}`,
        )
      : table.schemaOf(files[0]).columns
    table.rows = Math.ceil((Math.max(first, 1) * sum(files.map(({ size }) => size))) / files[0].size)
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
    await this.withFooters(files, () => {})
    return new Set(files.map((file) => JSON.stringify(this.schemaOf(file).columns))).size === 1
  }

  async scan(request: ScanRequest): Promise<Scan> {
    const { columns } = request
    const files = await pruneFiles(this.files, request, this.around.session)
    const own = columns.filter(({ origin }) => origin === 'file')
    const names = own.map(({ name }) => name)
    const all = await this.withFooters(files, (file, metadata) =>
      rowGroupsOf(file, this.schemaOf(file).number, metadata, names),
    )
    await this.checkColumns(files, own)
    const bounds = request.conditions
      .flatMap((condition) => condition.bounds)
      .filter(({ column }) => own.some(({ as, type }) => as === column && HAS_SOUND_BOUNDS.test(type)))
    const groups = await this.withinBounds(all.flat(), own, bounds)
    const keys = own.filter(
      (column) => IS_INTEGER.test(column.type) && files.every((file) => this.hasBounds(column, file)),
    )

    const rows = sum(groups.map(({ from, to }) => to - from))
    const values = Math.max(columns.length, 1)
    const valueBytes = Math.max(
      sum(groups.map(({ bytes }) => bytes)) / (rows * values || 1),
      LEAST_VALUE_BYTES,
    )
    const costOf = ({ from, to }: RowGroup): number =>
      (to - from) * values * valueBytes + (from ? 0 : FILE_BYTES)
    const targetBytes = request.splitBytes(sum(groups.map(costOf)))
    const packer =
      Number.isFinite(targetBytes) && this.around.attempt.choices?.packer(groups.length, targetBytes)
    const shares = packer ? packedSteadily(groups, values, packer) : packed(groups, costOf, targetBytes)
    return {
      input: { kind: 'parquet', columns, isUnionByName: this.spec.isUnionByName ?? false },
      shares: shares.map(shareOf),
      zones: new Map(keys.map(({ as, name }) => [as, () => this.zones(groups, name)])),
      rows,
      valueBytes,
      isCheap: true,
    }
  }

  private pathOf(file: TableFile): string {
    return (this.opened.get(file) as ParquetFile).path
  }

  private schemaOf(file: TableFile): Schema {
    return this.schemas.get(file) as Schema
  }

  /** Whether the file's bounds can be taken for the column's. */
  private hasBounds({ name, type }: ScanColumn, file: TableFile): boolean {
    const schema = this.schemaOf(file)
    // DuckDB lists the field `b` of a struct `a` as `a, b`.
    return schema.hasPlainNames && !name.includes(', ') && typeIn(schema.columns, name) === type
  }

  /** What `read` finds in each file's footer. From then on the files' paths and schemas are known. */
  private async withFooters<Found>(
    files: TableFile[],
    read: (file: TableFile, metadata: FileMetaData) => Found,
  ): Promise<Found[]> {
    const { around, opened } = this
    const open = async (file: TableFile): Promise<void> => {
      if (!opened.has(file)) opened.set(file, await openParquet(file.index, around))
      around.attempt.tick()
    }
    await pMap(files, open, { concurrency: FOOTERS_AT_ONCE })
    const found: Found[] = []
    for (const file of files) {
      const metadata = (opened.get(file) as ParquetFile).metadata()
      if (!this.schemas.has(file)) this.schemas.set(file, await this.describe(file, metadata))
      found.push(read(file, metadata))
      around.attempt.tick()
    }
    return found
  }

  /** Files that declare their columns alike are described only once. GeoParquet declares some in a note. */
  private async describe(file: TableFile, metadata: FileMetaData): Promise<Schema> {
    const signature = JSON.stringify([
      metadata.schema,
      metadata.key_value_metadata?.find(({ key }) => key === 'geo'),
    ])
    const schema = this.bySignature.get(signature) ?? {
      number: this.bySignature.size,
      columns: await this.around.session.describe(`FROM ${readParquet([this.pathOf(file)])}`),
      hasPlainNames: hasPlainNames(metadata),
    }
    this.bySignature.set(signature, schema)
    return schema
  }

  /** DuckDB would cast a later file's values to the first one's type, even if that rounds them. */
  private async checkColumns(files: TableFile[], columns: ScanColumn[]): Promise<void> {
    if (this.spec.isUnionByName) return
    const oneOfEach = new Map(files.map((file) => [this.schemaOf(file).columns, file]))
    for (const [schema, file] of oneOfEach) {
      for (const { name, type } of columns) {
        const own = typeIn(schema, name)
        if (own === undefined) {
          const names = listNames(schema.map(([other]) => other))
          throw new InputError(
            `${file.name} has no column ${JSON.stringify(name)}, which ${this.files[0].name} has; its columns are ${names}. To take it as null, ${TO_UNITE}`,
          )
        }
        // An integer that is too large fails its cast.
        const areIntegers = IS_INTEGER.test(own) && IS_INTEGER.test(type)
        if (own === type || areIntegers || (await this.holds(type, own))) continue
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

  private async zones(groups: RowGroup[], name: string): Promise<Zone[]> {
    const byFile = new Map(groups.map(({ file }): [TableFile, RowGroup[]] => [file, []]))
    for (const group of groups) byFile.get(group.file)?.push(group)
    const zones = await this.withFooters([...byFile.keys()], (file, metadata) =>
      (byFile.get(file) as RowGroup[]).map((group) => zoneOf(group, metadata, name)),
    )
    return zones.flat()
  }

  /** DuckDB reads these bounds, since hyparquet would round decimals and times. */
  private async withinBounds(
    groups: RowGroup[],
    columns: ScanColumn[],
    bounds: Bound[],
  ): Promise<RowGroup[]> {
    if (bounds.length === 0 || groups.length === 0) return groups
    const { session } = this.around
    const bounded = bounds.map(({ column }) => columns.find(({ as }) => as === column) as ScanColumn)
    const paths = new Set(groups.map(({ file }) => this.pathOf(file)))
    const rows = await session.rows<[string, bigint, string, string | null, string | null]>(
      `SELECT file_name, row_group_id, path_in_schema, stats_min_value, stats_max_value
       FROM parquet_metadata(${pathList([...paths])})
       WHERE path_in_schema IN (${bounded.map(({ name }) => literal(name)).join(', ')})
         AND min_is_exact IS NOT FALSE AND max_is_exact IS NOT FALSE`,
    )
    const ranges = new Map(
      rows.map(([path, index, name, ...range]) => [[path, index, name].join('\0'), range]),
    )
    const rangeOf = ({ file, index }: RowGroup, column: ScanColumn): (string | null)[] | undefined =>
      this.hasBounds(column, file)
        ? ranges.get([this.pathOf(file), index, column.name].join('\0'))
        : undefined
    return passing(groups, session, {
      textsOf: (group) =>
        bounds.map(({ isLower }, at) => rangeOf(group, bounded[at])?.[Number(isLower)] ?? null),
      values: ['texts'],
      conditions: bounds.map(
        ({ isLower, value }, at) =>
          `(TRY_CAST(texts[${at + 1}] AS ${bounded[at].type}) ${isLower ? '>=' : '<='} ${value.sql}) IS NOT FALSE`,
      ),
    })
  }
}

function typeIn(schema: Entries<string>, name: string): string | undefined {
  return schema.find(([other]) => folded(other) === folded(name))?.[1]
}
