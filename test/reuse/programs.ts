// Programs for the random edits of edits.ts. `knobs` are small numbers, each of which changes one place in the code.

const helper = ([factor]) => `export const weigh = (amount: number): number => amount * ${factor + 1}\n`

const JOB = ([, bonus, least]) => `
import { readFileSync } from 'node:fs'
import { defineJob, sum } from 'mrpeer'
import { weigh } from './helper.ts'

let skipped: string
export default defineJob({
  setup(ctx) { skipped = readFileSync(ctx.sideFile('side.txt'), 'utf8') },
  map(line, ctx) {
    const [key, amount] = line.split(',')
    ctx.count('lines')
    if (key !== skipped) ctx.emit(key, weigh(amount?.length ?? 0) + Number(ctx.params.extra) + ${bonus})
  },
  combine: sum,
  reduce(key, values, ctx) {
    const total = [...values].reduce((a, b) => a + b)
    if (total > ${least * 20}) ctx.emit(key, total)
  },
})`

const PLACES = ([, every]) => `
import { appendFileSync } from 'node:fs'
import { defineJob } from 'mrpeer'
import { weigh } from './helper.ts'

export default defineJob({
  reducers: 0,
  output: 'csv',
  map(line, ctx) {
    if (line.endsWith('7')) appendFileSync(ctx.sideOutput('sevens'), line + '\\n')
    if (ctx.offset % ${every + 1} === 0) ctx.emit(ctx.file, { offset: weigh(ctx.offset), line })
  },
})`

const SORT = ([, width]) => `
import { defineJob } from 'mrpeer'

export default defineJob({
  partition: 'range',
  reducers: 5,
  map(line, ctx) { ctx.emit(line.slice(0, ${width + 3}), null) },
})`

const PIPELINE = ([, bonus, least, most, padding]) => `
import { readFileSync } from 'node:fs'
import { definePipeline } from 'mrpeer'
import { weigh } from './helper.ts'
${'// This moves every line below it.\n'.repeat(padding)}
const LEAST = ${least * 20}
const table = new Map()
table.set('bonus', ${bonus})
function fields(line: string) { return line.split(',') }

export default definePipeline(async (p) => {
  const skipped = readFileSync(p.sideFile('side.txt'), 'utf8')
  const totals = p.read('lines', 'a')
    .map((line, ctx) => {
      ctx.count('lines')
      return [fields(line)[0], weigh(line.length) + table.get('bonus') + Number(p.params.extra)]
    })
    .filter(([key]) => key !== skipped)
    .reduceByKey((a, b) => a + b)
  const counts = p.read('lines', 'b').map((line) => [fields(line)[0], 1]).reduceByKey((a, b) => a + b)
  await totals.leftJoin(counts).filter(([, [total]]) => total > LEAST).write('jsonl', 'joined')
  await p.read().sample(0.5, ${most}).sortBy((line) => line).write('text', 'sorted')
  await p.from(await p.read().take(${most + 2})).union(p.from([String(await counts.count())])).write('text', 'first')
})`

const QUERY = ([factor, bonus, least, most]) => `
CREATE VIEW a AS SELECT split_part(line, ',', 1) AS key, length(line) * ${factor + 1} + $extra AS amount FROM read_lines($a);
CREATE VIEW b AS SELECT split_part(line, ',', 1) AS key, count(*) + ${bonus} AS count FROM read_lines($b) GROUP BY ALL;
SELECT key, sum(amount) AS total, max(count) AS count FROM a LEFT JOIN b USING (key)
GROUP BY key HAVING total > ${least * 20} ORDER BY total DESC, key LIMIT ${10 + most}`

const inFile = (name, text, isOrdered) => ({
  name,
  isOrdered,
  files: (knobs) => ({ [name]: text(knobs), 'helper.ts': helper(knobs) }),
})

export const PROGRAMS = [
  inFile('job.ts', JOB),
  inFile('places.ts', PLACES),
  inFile('sort.ts', SORT, true),
  inFile('pipeline.ts', PIPELINE),
  inFile('query.sql', QUERY, true),
]
