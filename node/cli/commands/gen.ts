import { randomBytes } from 'node:crypto'
import { mkdir, readdir, stat, writeFile } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { parseLocation } from '../../../storage/external/index.ts'
import {
  checkReplaceable,
  makeOwnFolder,
  ownName,
  Replacement,
  S3Output,
  SUCCESS_FILE,
  sync,
  syncOutputFolder,
} from '../../../storage/index.ts'
import { codeOf, MrpeerError } from '../../errors.ts'
import { interruptible } from '../exit.ts'
import { generate, type Recipe } from '../gen/generate.ts'
import { printResult } from '../terminal.ts'
import { formatBytes } from '../view/format.ts'
import type { ClusterFlags } from './flags.ts'
import { upload } from './fs.ts'

interface GenFlags extends ClusterFlags {
  output: string
  seed: number
  overwrite?: boolean
}

export async function gen(kind: Recipe['kind'], size: number, flags: GenFlags): Promise<void> {
  const { output, seed, overwrite = false } = flags
  const location = parseLocation(output)
  let bytes = 0

  /** Makes the data in a scratch folder under `parent`, for `publish` to put in its place. */
  async function staged<Result>(
    parent: string,
    signal: AbortSignal | undefined,
    publish: (replacement: Replacement) => Promise<Result>,
  ): Promise<Result> {
    const replacement = new Replacement(await makeScratch(parent, output))
    try {
      const folder = replacement.fresh
      await mkdir(folder)
      bytes = await generate(folder, { kind, bytes: size, seed }, signal)
      if (bytes === 0)
        throw new MrpeerError('USAGE', `No line fits in ${size} bytes: give a size such as 64m`)
      // This marks the folder as output, which --overwrite may replace.
      await writeFile(join(folder, SUCCESS_FILE), '')
      return await publish(replacement)
    } finally {
      await replacement.discard()
    }
  }

  if (location.kind === 'store') {
    await upload(flags, (store, options) =>
      staged(tmpdir(), options.signal, ({ fresh }) => store.put(fresh, output, options)),
    )
  } else if (location.kind === 's3') {
    const staging = ownName(randomBytes(5).toString('hex'))
    const target = new S3Output({ path: location.path, overwrite, staging })
    await target.check()
    await interruptible((signal) =>
      staged(tmpdir(), signal, ({ fresh }) => publishInS3(fresh, target, signal)),
    )
  } else {
    const target = { path: location.path, name: output, overwrite }
    await checkReplaceable(target, 'folder')
    await interruptible((signal) =>
      staged(dirname(target.path), signal, async (replacement) => {
        const { fresh } = replacement
        const { files, folders } = await contentsOf(fresh)
        for (const name of files) await sync(join(fresh, name))
        for (const name of folders) await syncOutputFolder(join(fresh, name))
        await syncOutputFolder(fresh)
        await replacement.moveTo(target.path, await checkReplaceable(target, 'folder'))
        await syncOutputFolder(dirname(target.path))
      }),
    )
  }
  printResult({ output, bytes }, flags, () => `Wrote ${formatBytes(bytes)} of ${kind} to ${output}`)
}

async function publishInS3(folder: string, target: S3Output, signal: AbortSignal): Promise<void> {
  const names = (await contentsOf(folder)).files.filter((name) => name !== SUCCESS_FILE)
  await target.open()
  try {
    const uploads = await target.upload(folder, names, signal)
    await target.publish(names.map((name, at) => [name, uploads[at]]))
  } finally {
    await target.clear()
  }
}

/** All that is under `folder`, by paths from it. */
async function contentsOf(folder: string): Promise<{ files: string[]; folders: string[] }> {
  const files: string[] = []
  const folders: string[] = []
  for (const name of await readdir(folder, { recursive: true })) {
    if ((await stat(join(folder, name))).isDirectory()) folders.push(name)
    else files.push(name)
  }
  return { files, folders }
}

async function makeScratch(parent: string, output: string): Promise<string> {
  try {
    return await makeOwnFolder(parent)
  } catch (error) {
    throw new MrpeerError(
      'USAGE',
      `Cannot write ${output}: ${parent} is not a writable folder (${codeOf(error)})`,
    )
  }
}
