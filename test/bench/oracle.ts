// One DuckDB process, as a rival and as the judge of other engines' rows.

import { mkdirSync } from 'node:fs'
import { join } from 'node:path'

const RELATIVE_ERROR = 1e-9

/** Gives `work` a connection on two threads, with a view for each of `tables`. It spills into `scratch`. */
export async function withDuckDB(tables, scratch, work) {
  const { DuckDBInstance, quotedString } = await import('@duckdb/node-api')
  const database = await DuckDBInstance.create(':memory:', {
    threads: '2',
    temp_directory: scratch,
    autoinstall_known_extensions: 'false',
    autoload_known_extensions: 'false',
  })
  const duck = await database.connect()
  try {
    for (const [name, dir] of Object.entries(tables))
      await duck.run(`CREATE VIEW ${name} AS FROM read_parquet(${quotedString(partsIn(dir))})`)
    return await work(duck)
  } finally {
    duck.closeSync()
    database.closeSync()
  }
}

export async function writeRows(duck, text, dir) {
  mkdirSync(dir, { recursive: true })
  await duck.run(`COPY (${text}\n) TO $path (FORMAT parquet)`, { path: join(dir, 'part-0.parquet') })
}

/**
 * Says how two folders of Parquet differ as results of the query `text`, or gives undefined. Order counts if the query
 * asks for one.
 */
export async function difference(duck, text, expectedDir, actualDir) {
  const [expected, actual] = [await describe(duck, expectedDir), await describe(duck, actualDir)]
  if (`${actual.names}` !== `${expected.names}`)
    return `it has the columns ${actual.names}, not ${expected.names}`
  if (actual.count !== expected.count) return `it has ${actual.count} rows, not ${expected.count}`

  const columns = expected.names.map((_, at) => compared(`c${at}`, [expected.types[at], actual.types[at]]))
  const names = columns.map(({ name }) => name)
  // Floats sort last, so that their rounding does not decide which rows are paired.
  const keys = columns.toSorted((a, b) => a.isFloat - b.isFloat).map(({ name }) => name)
  const order = (await isOrdered(duck, text)) ? '' : `ORDER BY ${keys}`
  const side = (files) => `(FROM read_parquet(${files}) AS side(${names}) ${order})`
  const [wrong] = await rowsOf(
    duck,
    `SELECT e::VARCHAR, a::VARCHAR FROM ${side('$expected')} AS e POSITIONAL JOIN ${side('$actual')} AS a
     WHERE NOT (${columns.map(({ agrees }) => agrees).join(' AND ')}) LIMIT 1`,
    { expected: partsIn(expectedDir), actual: partsIn(actualDir) },
  )
  return wrong && `it has ${wrong[1]} in place of ${wrong[0]}`
}

function compared(name, types) {
  const isEqual = `e.${name} IS NOT DISTINCT FROM a.${name}`
  const isFloat = types.some((type) => ['FLOAT', 'DOUBLE'].includes(String(type)))
  if (!isFloat) return { name, isFloat, agrees: `(${isEqual})` }
  // Spark rounds an average of decimals to a decimal, where DuckDB gives a float.
  const lastPlace = Math.max(...types.map(({ scale }) => (scale ? 10 ** -scale : 0)))
  const isNear = `abs(e.${name} - a.${name}) <= ${lastPlace} + ${RELATIVE_ERROR} * abs(e.${name})`
  return { name, isFloat, agrees: `(${isEqual} OR coalesce(${isNear}, false))` }
}

async function describe(duck, dir) {
  const files = { files: partsIn(dir) }
  const empty = await duck.run('FROM read_parquet($files) LIMIT 0', files)
  const [[count]] = await rowsOf(duck, 'SELECT count(*) FROM read_parquet($files)', files)
  return { names: empty.columnNames(), types: empty.columnTypes(), count }
}

async function isOrdered(duck, text) {
  const [[tree]] = await rowsOf(duck, 'SELECT json_serialize_sql($text::VARCHAR)', { text })
  return JSON.parse(tree).statements[0].node.modifiers.some(({ type }) => type === 'ORDER_MODIFIER')
}

export async function rowsOf(duck, text, values) {
  return (await duck.runAndReadAll(text, values)).getRowsJS()
}

function partsIn(dir) {
  return join(dir, 'part-*')
}
