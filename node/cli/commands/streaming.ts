import type { JobOptions } from '../../client/types.ts'
import { codeOf, type ErrorCode, usage } from '../../errors.ts'
import { exitCodeOf } from '../exit.ts'
import { translate } from '../streaming/translate.ts'
import { note, printError } from '../terminal.ts'
import type { ClusterFlags } from './flags.ts'
import { runHere } from './run.ts'
import { runOnCluster } from './submit.ts'

interface StreamingFlags extends ClusterFlags {
  detach?: boolean
  overwrite?: boolean
  priority?: number
  splitSize?: number
  memory?: number
  slots?: number
}

/** Hadoop Streaming's exit codes. It exits with 1 both for a bad command and for a job that fails. */
const EXIT_CODES: Record<ErrorCode, number> = { USAGE: 1, FAILED: 1, NOT_FOUND: 5, EXISTS: 4, NO_CLUSTER: 5 }

export async function streaming(words: string[], flags: StreamingFlags): Promise<void> {
  try {
    await launch(words, flags)
  } catch (error) {
    printError(error)
    process.exitCode = EXIT_CODES[codeOf(error) as ErrorCode] ?? exitCodeOf(error)
  }
}

async function launch(words: string[], flags: StreamingFlags): Promise<void> {
  const { name, options: hadoops, inBackground, ignored } = translate(words)
  const options: JobOptions = {
    ...hadoops,
    overwrite: flags.overwrite,
    priority: flags.priority ?? hadoops.priority,
    splitBytes: flags.splitSize,
    memoryBytes: flags.memory,
  }
  const detach = flags.detach || inBackground
  const hasCluster = Boolean(flags.peer ?? process.env.MRPEER_PEER)
  if (detach && !hasCluster)
    throw usage('A job can go on in the background only on a cluster; name one with --peer')
  const stored = [options.input, options.output].flat().find((path) => path?.startsWith('mr:'))
  if (stored && !hasCluster) throw usage(`${stored} is in a cluster's store; name the cluster with --peer`)
  if (flags.slots && hasCluster) throw usage('--slots is for a job on this machine; peers have their own')
  if (ignored.length > 0) note(`Ignored, as they change nothing here: ${ignored.join(', ')}`)
  await (hasCluster ? runOnCluster(name, options, { ...flags, detach }) : runHere(name, options, flags))
}
