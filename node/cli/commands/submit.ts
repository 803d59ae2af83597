import type { ClusterClient } from '../../client/cluster-client.ts'
import type { JobOptions } from '../../client/types.ts'
import { codeOf, MrpeerError } from '../../errors.ts'
import { DISCOVER } from '../../net/address.ts'
import { interruptible } from '../exit.ts'
import { note, printResult } from '../terminal.ts'
import { formatDateTime, shellWord } from '../view/format.ts'
import { withProgress } from '../view/progress.ts'
import { type ClusterFlags, type JobFlags, type OutputFlags, toJobOptions } from './flags.ts'
import { reportOutcome, runReporter } from './outcome.ts'
import { withCluster } from './session.ts'

type WaitFlags = ClusterFlags & OutputFlags
type SubmitFlags = WaitFlags & { detach?: boolean }

export function submit(job: string, input: string[], flags: JobFlags & SubmitFlags): Promise<void> {
  return runOnCluster(job, toJobOptions(input, flags), flags)
}

export async function runOnCluster(job: string, options: JobOptions, flags: SubmitFlags): Promise<void> {
  const { output } = options
  // A schedule may have nothing to show for hours.
  const detach = flags.detach || options.schedule !== undefined
  if (output === undefined && !detach && !options.watch) {
    throw new MrpeerError('USAGE', 'Say where the output goes with -o, or pass --detach and fetch it later')
  }
  // The job remembers where its output goes, so waiting for it needs no -o unless it was given none.
  const waitFlags = { ...flags, output: output === undefined ? 'FOLDER' : undefined }

  await withCluster({ ...flags, willSubmit: true }, (client) =>
    interruptible(async (signal) => {
      const id = await withProgress(({ watchers }) => client.submit(job, { ...options, ...watchers, signal }))
      printResult({ id }, flags, () => id)
      if (options.schedule !== undefined) await explainSchedule(client, id)
      if (detach) explainDetached(id, waitFlags)
      else await follow(client, id, waitFlags, signal)
    }),
  )
}

export function wait(id: string, flags: WaitFlags): Promise<void> {
  return withCluster(flags, (client) => interruptible((signal) => follow(client, id, flags, signal)))
}

async function follow(
  client: ClusterClient,
  id: string,
  flags: WaitFlags,
  signal: AbortSignal,
): Promise<void> {
  const { output, overwrite, overwritePartitions } = flags
  try {
    const job = await withProgress((progress) =>
      client.wait(id, {
        output,
        overwrite,
        overwritePartitions,
        signal,
        ...progress.watchers,
        onRun: runReporter(progress, flags),
      }),
    )
    reportOutcome(job, flags)
    if (job.warning) note(`Warning: ${job.warning}`)
  } catch (error) {
    if (signal.aborted || codeOf(error) === 'NO_CLUSTER') explainDetached(id, flags)
    throw error
  }
}

async function explainSchedule(client: ClusterClient, id: string): Promise<void> {
  const { nextRunAt, timeZone } = (await client.job(id)).standing ?? {}
  if (nextRunAt) note(`Its next run is at ${formatDateTime(nextRunAt)}, ${timeZone} time.`)
}

function explainDetached(id: string, { peer, output, overwrite, overwritePartitions }: WaitFlags): void {
  const through = peer ? ` ${optionFor(peer)}` : ''
  const replacing = overwritePartitions ? ' --overwrite-partitions' : overwrite ? ' --overwrite' : ''
  const fetch = output ? ` -o ${shellWord(output)}${replacing}` : ''
  note(`Job ${id} goes on in the cluster.`)
  note(`  To follow it:  mrpeer wait ${id}${fetch}${through}`)
  note(`  To cancel it:  mrpeer cancel ${id}${through}`)
}

function optionFor(peers: string[]): string {
  return peers.includes(DISCOVER) ? '--discover' : `--peer ${shellWord(peers.join())}`
}
