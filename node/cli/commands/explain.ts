import { explainJob } from '../../client/explain.ts'
import { isQueryFile, readText } from '../../client/query.ts'
import { runQuery } from '../../client/sql.ts'
import type { JobOptions, Watchers } from '../../client/types.ts'
import { interruptible } from '../exit.ts'
import { Clients } from '../sql/clients.ts'
import { print, safeLine } from '../terminal.ts'
import { type JobFlags, toJobOptions } from './flags.ts'

export function explain(job: string, input: string[], flags: JobFlags): Promise<void> {
  return interruptible(async (signal) => {
    const options = toJobOptions(input, flags)
    const lines = await (isQueryFile(job)
      ? explainQuery(job, { ...options, signal }, flags)
      : explainJob(job, options, signal))
    print(lines.map(safeLine).join('\n'))
  })
}

/** A query's plan depends on its tables' footers, so it is made by a job, which can read them wherever they are. */
async function explainQuery(
  path: string,
  options: JobOptions & Watchers,
  flags: JobFlags,
): Promise<string[]> {
  const query = { text: await readText(path), source: path }
  const clients = new Clients(flags)
  try {
    const client = await clients.for(query)
    const { folder, remove } = await runQuery(client, {
      ...options,
      query,
      isExplained: true,
      format: 'jsonl',
      partitionBy: undefined,
    })
    const lines: string[] = []
    for await (const { plan } of client.read(folder, 'jsonl')) lines.push(plan)
    await remove()
    return lines
  } finally {
    await clients.close()
  }
}
