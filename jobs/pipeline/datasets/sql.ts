// `p.sql`: turns a template into a query, and the datasets in it into tables.

import { Refusal } from '../../engine/faults.ts'
import { secondLayoutOf } from '../../engine/output/layout.ts'
import type { Entries } from '../../plan.ts'
import type { KeptTable } from '../../sql/pipeline.ts'
import type { Script } from '../../sql/query.ts'
import { fromArgument, toValue } from '../../sql/values.ts'
import { asKept, type Flow, itemsOf, type Writing } from '../step.ts'
import { type Planning, passOn, type Template } from './origin.ts'

/** Values are taken at the call, and never become a part of the text. */
export function templateOf<Dataset>(
  [strings, ...values]: unknown[],
  isDataset: (value: unknown) => value is Dataset,
  site: string,
  jobParams: Entries<string>,
): Template<Dataset> {
  // The raw text, so that a backslash means in the query what it would in a file.
  const texts: unknown = Object(strings).raw
  if (!Array.isArray(texts))
    throw new Refusal('sql is a tag for a template, as in p.sql`SELECT 42`, so that values stay values')
  const datasets = new Map<string, Dataset>()
  const params: Script['params'] = jobParams.map(([name, text]) => [name, fromArgument(text)])
  const required: string[] = []
  const names = values.map((value, at) => {
    if (isDataset(value)) {
      const [name = `dataset ${datasets.size + 1}`] = [...datasets].find(([, known]) => known === value) ?? []
      datasets.set(name, value)
      return `"${name}"`
    }
    const name = `mrpeer_value_${at + 1}`
    params.push([name, toValue(value, `Value ${at + 1} of the query at ${site}`)])
    required.push(name)
    return ` $${name} `
  })
  const script = {
    text: texts.map((text, at) => text + (names[at] ?? '')).join(''),
    source: `the query at ${site}`,
    session: [],
    tables: [...datasets.keys()].map((name): [string, string] => [name, name]),
    params,
    required,
    // The planner may run on any peer.
    timeZone: 'UTC',
  }
  return { script, datasets }
}

/** Gives nothing if the step that finds the columns has not really run, as when explaining. */
export async function tableOf(
  flow: Flow,
  site: string,
  planning: Planning,
): Promise<KeptTable | string | undefined> {
  const [{ input, operations }, ...others] = flow
  if (input.kind === 'read' && input.format === 'parquet' && operations.length + others.length === 0)
    return input.from
  const kept = asKept(flow)
  if (kept?.columns) return { step: kept.step, partBytes: kept.partBytes, columns: kept.columns }

  // The first of the two steps that write Parquet keeps the pairs, and finds the columns that fit them.
  const computation = passOn('as a table', site, flow)
  const destination: Writing = {
    kind: 'write',
    format: 'parquet',
    folder: '',
    layout: { partitionBy: [] },
    shape: 'value',
    operations: [],
    items: itemsOf(computation),
    isForQuery: true,
  }
  const result = await planning.run({ ...computation, destination })
  const layout = secondLayoutOf('parquet', result)?.table
  return layout && { step: result.id, partBytes: result.partBytes, layout }
}
