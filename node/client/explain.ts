import { rm } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { defaultSlots, type InputFile, TaskPool, type TaskRunner } from '../../jobs/index.ts'
import { forTask, listFolderFiles } from '../../scheduler/index.ts'
import { makeOwnFolder, parseLocation } from '../../storage/index.ts'
import { TASK_ENTRY } from '../assets.ts'
import { askJob, type Draft, draftJob } from './draft.ts'
import type { JobOptions } from './types.ts'

/** For input that is not on this machine, which explaining does not go and look at. */
const ASSUMED_BYTES = 2 ** 30

/** The steps of a job or a pipeline, as lines of text. It runs none of them. */
export async function explainJob(job: string, options: JobOptions, signal: AbortSignal): Promise<string[]> {
  const runner = new TaskPool({ slots: 1, entryPath: TASK_ENTRY })
  const scratchDir = await makeOwnFolder(tmpdir())
  try {
    const draft = await draftJob(job, options, scratchDir, runner, signal)
    return await explainDraft(draft, (await Promise.all(draft.patterns.map(filesOf))).flat(), runner, signal)
  } finally {
    await runner.close()
    await rm(scratchDir, { recursive: true, force: true })
  }
}

export function explainDraft(
  { settings, bundlePath, sideFiles, scratchDir }: Draft,
  files: InputFile[],
  runner: TaskRunner,
  signal?: AbortSignal,
): Promise<string[]> {
  const { id, inputs, options } = settings
  const basics = { job: id, attempt: `${id}-explain`, bundlePath, sideFiles, scratchDir, options }
  return askJob({ ...basics, inputs, files, slots: defaultSlots(), kind: 'explain' }, runner, signal)
}

async function filesOf(pattern: string): Promise<InputFile[]> {
  return parseLocation(pattern).kind === 'local'
    ? (await listFolderFiles(pattern)).map(forTask)
    : [{ name: pattern, size: ASSUMED_BYTES }]
}
