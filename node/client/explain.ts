import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { defaultSlots, type InputFile, TaskPool } from '../../jobs/index.ts'
import { forTask, listFolderFiles } from '../../scheduler/index.ts'
import { makeOwnFolder, parseLocation } from '../../storage/index.ts'
import { TASK_ENTRY } from '../assets.ts'
import { askJob, draftJob } from './draft.ts'
import type { JobOptions } from './types.ts'

/** For input that is not on this machine, which explaining does not go and look at. */
const ASSUMED_BYTES = 2 ** 30

/** The steps of a job or a pipeline, as lines of text. It runs none of them. */
export async function explainJob(job: string, options: JobOptions, signal: AbortSignal): Promise<string[]> {
  const runner = new TaskPool({ slots: 1, entryPath: TASK_ENTRY })
  const scratchDir = await makeOwnFolder(tmpdir())
  try {
    const { settings, bundlePath, sideFiles, patterns } = await draftJob(
      job,
      options,
      scratchDir,
      runner,
      signal,
    )
    const files = (await Promise.all(patterns.map(filesOf))).flat()
    const basics = {
      job: settings.id,
      attempt: `${settings.id}-explain`,
      bundlePath,
      sideFiles,
      scratchDir,
      options: settings.options,
    }
    const input = { inputs: settings.inputs, files, slots: defaultSlots() }
    return await askJob({ ...basics, ...input, kind: 'explain' }, runner, signal)
  } finally {
    await runner.close()
    await rm(scratchDir, { recursive: true, force: true })
  }
}

async function filesOf(pattern: string): Promise<InputFile[]> {
  return parseLocation(pattern).kind === 'local'
    ? (await listFolderFiles(pattern)).map(forTask)
    : [{ name: pattern, size: ASSUMED_BYTES }]
}
