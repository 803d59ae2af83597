// Copies a PostgreSQL table to JSON Lines. Each map task reads one range of an integer key.
//
//   mrpeer run postgres-table.ts public.orders -p url=postgres://me@db/shop -p key=id -o orders
//
// Parameters are stored with the job, so the password is not one: pg reads PGPASSWORD from the environment
// of `mrpeer run`, or of each peer.

import { defineJob, type Reader } from 'mrpeer'
import pg from 'pg'

const FETCH_ROWS = 1000

type Row = Record<string, unknown>

/** Keys are strings, because a bigint is not JSON. The first range also has the rows with no key. */
interface KeyRange {
  table: string
  first: string
  last: string
  withNulls: boolean
}

async function connect(url: string | undefined): Promise<pg.Client> {
  if (!url) throw new Error('Name the database with -p url=postgres://USER@HOST/DATABASE')
  const client = new pg.Client(url)
  await client.connect()
  return client
}

const quoteTable = (table: string): string => table.split('.').map(pg.escapeIdentifier).join('.')

const postgresTable: Reader<Row, KeyRange> = {
  async *splits(tables, { url, key = 'id', splits = '16' }) {
    if (tables.length === 0) throw new Error('Name a table as INPUT')
    if (!/^[1-9]\d*$/.test(splits)) throw new Error('-p splits must be a whole number above 0')
    const column = pg.escapeIdentifier(key)
    const client = await connect(url)
    try {
      for (const table of tables) {
        const { rows } = await client.query(
          `SELECT min(${column})::text, max(${column})::text FROM ${quoteTable(table)}`,
        )
        const min = BigInt(rows[0].min ?? 0)
        const max = BigInt(rows[0].max ?? 0)
        const step = (max - min) / BigInt(splits) + 1n
        for (let first = min; first <= max; first += step) {
          const last = first + step > max ? max : first + step - 1n
          yield { table, first: String(first), last: String(last), withNulls: first === min }
        }
      }
    } finally {
      await client.end()
    }
  },

  async *read({ table, first, last, withNulls }, { params: { url, key = 'id' } }) {
    const column = pg.escapeIdentifier(key)
    const client = await connect(url)
    try {
      // A cursor holds memory to one fetch, however many rows the range has.
      await client.query('BEGIN READ ONLY')
      await client.query(
        `DECLARE split CURSOR FOR SELECT * FROM ${quoteTable(table)}
         WHERE ${column} BETWEEN $1 AND $2 OR ($3 AND ${column} IS NULL) ORDER BY ${column}`,
        [first, last, withNulls],
      )
      for (;;) {
        const { rows } = await client.query<Row>(`FETCH ${FETCH_ROWS} FROM split`)
        if (rows.length === 0) return
        yield* rows
      }
    } finally {
      await client.end()
    }
  },
}

export default defineJob({
  input: postgresTable,
  output: 'jsonl',
  reducers: 0,
  map(row, ctx) {
    ctx.emit(null, row)
  },
})
