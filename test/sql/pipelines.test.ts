import { expect, it } from 'vitest'
import { definePipeline } from '../../jobs/api/index.ts'
import { testPipeline } from '../../jobs/testing.ts'
import { sandbox } from '../e2e/fixtures.ts'

async function runPipeline(body, args = []) {
  const box = sandbox()
  box.write('in/words.txt', 'a b a\nc a b\n'.repeat(500))
  box.write('in/weights.csv', 'word;weight\na;2\nb;3\n')
  box.write(
    'p.ts',
    `import { definePipeline } from 'mrpeer'\nexport default definePipeline(async (p) => {\n${body}\n})`,
  )
  const { json } = await box.cli(['run', 'p.ts', 'in', '-o', 'out', '--json', ...args])
  return { box, report: json() }
}

it('takes datasets, files and values, and gives a dataset', async () => {
  const { box, report } = await runPipeline(
    `const words = p.read('lines', 'words.txt').flatMap((line) => line.split(' ')).map((word) => ({ word }))
     const counts = p.sql\`SELECT word, count(*) AS n, DATE '2026-01-01' AS day FROM \${words} WHERE word <> \${"'; --"} GROUP BY ALL\`
     const scores = p.sql\`SELECT word, n * weight * \${10} AS score, day + 1 AS next FROM \${counts} JOIN 'weights.csv' USING (word) ORDER BY word\`
     const pairs = counts.map(({ word, n }) => [word, n]).join(p.from([['c', 'rare']]))
     await scores.map(({ word, score, next }) => \`\${word} \${score} \${next}\`).write()
     return [await counts.count(), await p.sql\`SELECT key, value_1 + $more::INT AS n FROM \${pairs}\`.collect()]`,
    ['--split-size', '2k', '--reducers', 2, '-p', 'more=1'],
  )
  expect(report).toMatchObject({ state: 'succeeded' })
  expect(box.parts('out')).toBe('a 30000 2026-01-02\nb 30000 2026-01-02\n')
  expect(JSON.parse(report.pipeline.returned)).toEqual([3, [{ key: 'c', n: 501 }]])
})

it.each([
  [
    'await p.sql`SELECT nope`.count().catch(() => 0)',
    /the query at .*p\.ts:3, line 1, column 8: Referenced column "nope"/,
  ],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the pipeline's source
  ["await p.sql`SELECT '${1}'`.count()", 'has a value within quotes or a comment'],
  ["await p.sql('SELECT 1').count()", 'sql is a tag for a template'],
])('refuses %s', async (body, message) => {
  expect((await runPipeline(body)).report.error).toMatch(message)
})

it('runs in a unit test', async () => {
  const pipeline = definePipeline(async (p) => {
    await p.sql`SELECT city, sum(amount) AS total FROM ${p.read('jsonl')} WHERE amount > ${1} GROUP BY ALL ORDER BY ALL`.write(
      'jsonl',
    )
  })
  const records = [
    { city: 'Oslo', amount: 5 },
    { city: 'Lima', amount: 1 },
    { city: 'Oslo', amount: 2 },
  ]
  expect((await testPipeline(pipeline, records)).items).toEqual([{ city: 'Oslo', total: 7 }])
})
