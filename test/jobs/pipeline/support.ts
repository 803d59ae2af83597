import { afterAll, beforeAll } from 'vitest'
import { Sandbox } from '../../support/sandbox.ts'

/** Runs pipelines through the built library, on task processes that stay warm for the whole file. */
export function pipelines() {
  const box = new Sandbox()
  let client
  let serial = 0
  let printed = ''
  beforeAll(async () => {
    client = await box.local({ slots: 2, onLog: (_stream, text) => (printed += text) })
  })
  afterAll(() => box.close())

  async function runFile(file, options = {}) {
    const output = `out-${serial++}`
    printed = ''
    const report = await client.run(file, { output: box.path(output), maxAttempts: 1, ...options })
    const returned = report.pipeline?.returned && JSON.parse(report.pipeline.returned)
    return { ...report, output, returned, printed, steps: report.pipeline?.steps.map(({ name }) => name) }
  }

  /** `body` is the function's, and `top` goes above it. */
  function run(body, { top = '', ...options } = {}) {
    const source = `import { csv, defineJob, definePipeline, sum } from 'mrpeer'\n${top}\nexport default definePipeline(async (p) => {\n${body}\n})`
    return runFile(box.write(`pipeline-${serial}.ts`, source), options)
  }

  async function returned(body, options) {
    const report = await run(body, options)
    if (report.error) throw new Error(report.error)
    return report.returned
  }

  return { box, run, runFile, returned, read: (output, format) => client.read(box.path(output), format) }
}

const text = JSON.stringify

/** A dataset as plainly as it can be written. */
export class Model {
  constructor(items) {
    this.items = items
  }
  map = (f) => new Model(this.items.map((item) => f(item)))
  filter = (f) => new Model(this.items.filter(f))
  flatMap = (f) => new Model(this.items.flatMap(f))
  mapValues = (f) => this.map(([key, value]) => [key, f(value)])
  valuesOf = (key) => this.items.filter((pair) => text(pair[0]) === text(key)).map((pair) => pair[1])
  distinct = () => new Model([...new Map(this.items.map((item) => [text(item), item])).values()])
  groupByKey = () =>
    this.map(([key]) => key)
      .distinct()
      .map((key) => [key, this.valuesOf(key)])
  reduceByKey = (f) => this.groupByKey().mapValues((values) => structuredClone(values).reduce(f))
  reduce = (f) => (this.items.length > 0 ? this.items.reduce(f) : undefined)
  sample = (fraction) => (fraction === 1 ? this : new Model([]))
  sortBy = () => this
  cache = () => this
  union = (other) => new Model([...this.items, ...other.items])
  join = (other) => this.flatMap(([key, a]) => other.valuesOf(key).map((b) => [key, [a, b]]))
  semiJoin = (other) => this.filter(([key]) => other.valuesOf(key).length > 0)
  antiJoin = (other) => this.filter(([key]) => other.valuesOf(key).length === 0)
  leftJoin = (other) => this.join(other).union(this.antiJoin(other).mapValues((a) => [a]))
  fullJoin = (other) => this.leftJoin(other).union(other.antiJoin(this).mapValues((b) => [undefined, b]))
}
