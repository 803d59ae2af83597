// npm run sql:random -- [--seeds COUNT] [--from SEED] [--bail] [--self-check] [--refusals]
// It runs what `npm run build` last built. --self-check compares DuckDB with itself instead, after a change
// to the generator. --refusals prints DuckDB's errors.
import { parseArgs } from 'node:util'
import { compareSeeds, type Outcome } from './compare.ts'

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '1000' },
    from: { type: 'string', default: '0' },
    bail: { type: 'boolean' },
    'self-check': { type: 'boolean' },
    refusals: { type: 'boolean' },
  },
})

function wholeNumber(flag: 'seeds' | 'from'): number {
  if (/^\d+$/.test(values[flag])) return Number(values[flag])
  console.error(`--${flag} takes a whole number, not ${JSON.stringify(values[flag])}`)
  process.exit(2)
}

const outcomes: Outcome[] = []
for await (const outcome of compareSeeds(wholeNumber('from'), wholeNumber('seeds'), values['self-check'])) {
  outcomes.push(outcome)
  const { seed, refusal, disagreement, isOptimiserWrong } = outcome
  if (isOptimiserWrong) console.log(`At seed ${seed}, DuckDB agreed only without its optimiser`)
  if (refusal && values.refusals) console.error(`DuckDB refused seed ${seed}: ${refusal.split('\n')[0]}`)
  if (disagreement) console.error(`${disagreement}\n`)
  if (disagreement && values.bail) break
}

const answered = outcomes.filter(({ refusal }) => !refusal)
const agreed = answered.filter(({ disagreement }) => !disagreement)
const planned = answered.filter(({ steps }) => steps > 0)
console.log(
  `${agreed.length} of ${answered.length} queries agreed, and DuckDB refused ${outcomes.length - answered.length} more`,
)
console.log(
  `${answered.filter(({ rows }) => rows > 0).length} gave rows, the largest ${answered.reduce((most, { rows }) => Math.max(most, rows), 0)}`,
)
if (planned.length > 0) {
  const meanSteps = planned.reduce((sum, { steps }) => sum + steps, 0) / planned.length
  console.log(
    `${planned.filter(({ tasks }) => tasks > 1).length} were cut into more than one task, and the mean number of steps was ${meanSteps.toFixed(1)}`,
  )
}
process.exitCode = agreed.length < answered.length ? 1 : 0
