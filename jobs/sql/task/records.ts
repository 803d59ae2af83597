// A task's view of its pieces of CSV, JSON or text. The records are checked against their columns' types, and copied
// to one file of a plain form, which DuckDB reads with nothing to guess.

import { appendFileSync, writeFileSync } from 'node:fs'
import { show } from '../../codec/index.ts'
import type { RecordBatch } from '../../formats/index.ts'
import type { CsvRow } from '../../formats/spec.ts'
import { isRecord } from '../../formats/table/columns.ts'
import type { Entries, Piece } from '../../plan.ts'
import type { RecordsInput, ScanColumn } from '../step.ts'
import { pathColumn } from '../tables/files.ts'
import { fieldOf, fitsJson, pointerTo } from '../tables/json-types.ts'
import { BadRecord, placed, readRecords, recordAt } from '../tables/reading.ts'
import type { Surroundings } from '../tables/table.ts'
import { TEXT_TYPES, withDecimalPoint } from '../tables/text-types.ts'
import { distinctNames, literal, pathList, quoted, selectList, structOf } from '../text.ts'

const IS_INTEGER_TYPE = /^U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)$/
const LEAST_BUFFER_BYTES = 2 ** 21

/** One plain form. Its relation has the columns `piece` and `at`, and the files' own as `c0`, `c1` and so on. */
interface Copier {
  /** `place` is the record's piece and offset, with a comma between. */
  lineOf(batch: RecordBatch, at: number, place: string): string
  relation(path: string, lineBytes: number): string
  /** A declared type is converted by DuckDB. This gives its value from the relation's column, or else null. */
  converted(column: string, type: string): string
}

export async function recordsView(
  input: RecordsInput,
  pieces: Piece[],
  around: Surroundings,
): Promise<string> {
  const { attempt, access } = around
  const { format, limit = Infinity } = input
  const own = input.columns.filter(({ origin }) => origin === 'file')
  const copier =
    format === 'json' || format === 'jsonl' ? await jsonCopier(input, own, around) : textCopier(input, own)
  const needsOffsets = own.some(({ isDeclared }) => isDeclared)
  const path = attempt.scratchPath()
  writeFileSync(path, '')
  let [rows, longest] = [0, 0]
  for (const [number, piece] of pieces.entries()) {
    if (rows >= limit) break
    await readRecords(format, piece, around, (batch) => {
      let text = ''
      for (let at = 0; at < batch.count && rows < limit; at++, rows++) {
        const line = copier.lineOf(batch, at, `${number},${needsOffsets ? batch.offset(at) : 0}`)
        longest = Math.max(longest, line.length)
        text += line
      }
      appendFileSync(path, text)
      attempt.tally.mapBytesIn += batch.inputBytes
      return rows < limit
    })
  }
  attempt.tally.mapRecordsIn += rows

  const relation = copier.relation(path, Math.max(4 * longest, LEAST_BUFFER_BYTES))
  const values = own.map(({ isDeclared, type }, at) =>
    isDeclared ? copier.converted(`c${at}`, type) : `c${at}`,
  )
  for (const [at, column] of own.entries()) {
    if (!column.isDeclared) continue
    const [misfit] = await around.session.rows<[number, number, string]>(
      `SELECT piece, "at"::DOUBLE, c${at} FROM ${relation} WHERE c${at} IS NOT NULL AND ${values[at]} IS NULL LIMIT 1`,
    )
    if (misfit) throw await placed(notOfType(misfit[1], misfit[2], column), pieces[misfit[0]].file, around)
  }
  const selected = input.columns.map(
    (column) =>
      `${values[own.indexOf(column)] ?? pathColumn(column, pieces, access.files, 'piece')} AS ${column.as}`,
  )
  return `SELECT ${selectList(selected)} FROM ${relation}`
}

function textCopier({ format, nulls = [], isUnionByName }: RecordsInput, columns: ScanColumn[]): Copier {
  const isCsv = typeof format === 'object'
  const checks = columns.map(({ type, isDeclared }) => {
    if (!isDeclared) return TEXT_TYPES.get(type)
    return IS_INTEGER_TYPE.test(type) ? (text: string) => /^[+-]?\d+$/.test(text) : undefined
  })
  const enclosed = (text: string): string => `"${text.includes('"') ? text.replaceAll('"', '""') : text}"`
  const types = columns.map(({ type, isDeclared }, at): [string, string] => [
    `c${at}`,
    isDeclared ? 'VARCHAR' : type,
  ])
  return {
    lineOf(batch, at, place) {
      const record = recordAt(batch, at)
      if (!isCsv) return columns.length > 0 ? `${place},${enclosed(record as string)}\n` : `${place}\n`
      const row = record as CsvRow
      let line = place
      for (let index = 0; index < columns.length; index++) {
        const { name, hasDecimalComma } = columns[index]
        const fits = checks[index]
        const given = isUnionByName && !(name in row) ? '' : row[name]
        const text = hasDecimalComma ? withDecimalPoint(given.trim()) : fits ? given.trim() : given
        if (text === '' || nulls.includes(given)) line += ','
        else if (!fits) line += `,${enclosed(text)}`
        else if (fits(text)) line += `,${text}`
        else throw notOfType(batch.offset(at), given, columns[index])
      }
      return `${line}\n`
    },
    relation: (path, lineBytes) =>
      `read_csv(${pathList([path])}, columns = ${structOf([['piece', 'INTEGER'], ['at', 'BIGINT'], ...types])},
        auto_detect = false, header = false, delim = ',', quote = '"', escape = '"', new_line = '\\n', allow_quoted_nulls = false,
        hive_partitioning = false, max_line_size = ${lineBytes}, buffer_size = ${2 * lineBytes})`,
    converted: (column, type) => `TRY_CAST(${column} AS ${type})`,
  }
}

async function jsonCopier(
  { isBare, knownFields }: RecordsInput,
  columns: ScanColumn[],
  { session }: Surroundings,
): Promise<Copier> {
  const bound = await session.columnsOf(`SELECT ${selectList(columns.map(({ type }) => `NULL::${type}`))}`)
  const checks = columns.map(({ isDeclared, type }, at) => {
    if (!isDeclared) return fitsJson(bound[at][1])
    return (value: unknown) =>
      !IS_INTEGER_TYPE.test(type) || typeof value !== 'number' || Number.isInteger(value)
  })
  const names = new Set(columns.map(({ name }) => name))
  const known = knownFields && new Set(knownFields)
  const typeOf = ({ type, isDeclared }: ScanColumn): string => (isDeclared ? 'JSON' : type)
  // A struct is read fastest, but its fields need names that differ by more than case.
  const isStruct = columns.length > 0 && distinctNames([...names]).every((name) => names.has(name))
  const struct = `STRUCT(${columns.map((column) => `${quoted(column.name)} ${typeOf(column)}`).join(', ')})`
  const types: Entries<string> = [
    ['place', 'BIGINT[]'],
    ['record', isStruct ? struct : 'JSON'],
  ]
  const sqlOf = (column: ScanColumn): string =>
    isStruct
      ? `record.${quoted(column.name)}`
      : `from_json(record -> ${pointerTo(column.name)}, to_json(${literal(typeOf(column))}))`
  const values = columns.map((column, at) => `, ${sqlOf(column)} AS c${at}`).join('')
  return {
    lineOf(batch, at, place) {
      const record = isBare ? { json: recordAt(batch, at) } : (recordAt(batch, at) ?? {})
      if (!isRecord(record))
        throw new BadRecord(batch.offset(at), `${show(record)} is no object, as the first records are`)
      for (const [index, column] of columns.entries()) {
        const value = fieldOf(record, column.name)
        if (!checks[index](value)) throw notOfType(batch.offset(at), value, column)
      }
      const unknown = known && Object.keys(record).find((name) => !known.has(name) && record[name] !== null)
      if (unknown !== undefined)
        throw new BadRecord(
          batch.offset(at),
          `the first records have no field ${show(unknown)}; ${TO_SAMPLE_ALL}`,
        )
      const text = batch.text?.(at)
      return `{"place":[${place}],"record":${isBare ? `{"json":${text}}` : text}}\n`
    },
    relation: (path, lineBytes) =>
      `(SELECT place[1]::INTEGER AS piece, place[2] AS "at"${values} FROM read_json(${pathList([path])}, columns = ${structOf(types)},
        format = 'unstructured', records = true, hive_partitioning = false, maximum_object_size = ${lineBytes}))`,
    converted: (column, type) => `TRY(from_json_strict(${column}, to_json(${literal(type)})))`,
  }
}

const TO_SAMPLE_ALL = 'give read_csv or read_json sample_size = -1, to take the types from all of the input'

function notOfType(offset: number, value: unknown, { name, type, isDeclared }: ScanColumn): BadRecord {
  const wayOut = isDeclared
    ? 'mend it, or give the column another type'
    : `the first rows are. Mend it, or ${TO_SAMPLE_ALL}, or types = {${literal(name)}: '${type === 'BIGINT' && Number.isFinite(Number(value)) ? 'DOUBLE' : 'VARCHAR'}'}`
  return new BadRecord(
    offset,
    `${show(value)} in the column ${JSON.stringify(name)} is no ${type}${isDeclared ? ';' : ', as'} ${wayOut}`,
  )
}
