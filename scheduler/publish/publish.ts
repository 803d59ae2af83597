// Each step may be repeated by a later master, or woken into by a deposed one, and changes nothing twice.

import { access, appendFile, mkdir, rename } from 'node:fs/promises'
import { join } from 'node:path'
import { ignoring, SUCCESS_FILE } from '../../storage/index.ts'
import { type Job, winnersOf } from '../table/job.ts'
import { Staging } from './staging.ts'
import { checkVacant } from './vacancy.ts'

/** Makes the winners' files appear as the output folder, whole. */
export async function publishFolder(job: Job): Promise<void> {
  const staging = new Staging(job.spec.output)
  try {
    await assemble(job, staging)
    await makeRoom(staging)
    await rename(staging.assembled, staging.output.path)
  } catch (error) {
    const isPublished =
      !(await exists(staging.assembled)) && (await exists(join(staging.replaced, SUCCESS_FILE)))
    if (!isPublished) throw error
  }
}

async function assemble(job: Job, staging: Staging): Promise<void> {
  for (const { attempt, files } of winnersOf(job)) {
    for (const [name] of files) {
      const target = join(await makeFolders(staging.assembled, name), name.slice(name.lastIndexOf('/') + 1))
      await rename(join(staging.attemptDir(attempt), name), target).catch(async (error) => {
        if (!(await exists(target))) throw error
      })
    }
  }
  await appendFile(join(staging.assembled, SUCCESS_FILE), '')
}

/** One level at a time, because a recursive mkdir would bring back a folder that has been published. */
async function makeFolders(root: string, file: string): Promise<string> {
  let folder = root
  for (const name of file.split('/').slice(0, -1)) {
    folder = join(folder, name)
    await mkdir(folder).catch(ignoring('EEXIST'))
  }
  return folder
}

async function makeRoom({ output, replaced }: Staging): Promise<void> {
  await checkVacant(output)
  if (output.overwrite) await rename(output.path, replaced).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'))
  // A folder cannot be renamed onto one that is not empty, so no late master can move the new output here.
  await mkdir(replaced).catch(ignoring('EEXIST'))
  await appendFile(join(replaced, SUCCESS_FILE), '')
}

function exists(path: string): Promise<boolean> {
  return access(path).then(
    () => true,
    () => false,
  )
}
