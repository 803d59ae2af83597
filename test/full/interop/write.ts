// Writes every output that the other tools are to read.

import { definePipeline, parquet } from 'mrpeer'
import { DECLARED, ROWS } from './rows.ts'

export default definePipeline(async (p) => {
  const writes = Object.entries(ROWS).flatMap(([format, rows]) => {
    // The last of the three parts is left empty.
    const dataset = p.from([...rows, null, null, null, null], 3).filter((row) => row !== null)
    return [
      dataset.write(format, { folder: `${format}-whole` }),
      dataset.write(format, { folder: `${format}-partitioned`, partitionBy: ['place'] }),
    ]
  })
  const declared = p.from(DECLARED.rows).write(parquet({ schema: DECLARED.schema }), 'parquet-declared')
  await Promise.all([...writes, declared])
})
