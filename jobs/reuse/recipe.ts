// A recipe is a hash of all that a task does with its input. It leaves out what only says where the task stands,
// such as its number, its step's id and the lines of the user's file, so that it survives changes elsewhere in the job.

import { createHash } from 'node:crypto'
import { createReadStream } from 'node:fs'
import { packagesDigestOf, SOURCE_MAP_MARK, sourceFilesOf } from '../bundle-format.ts'
import type { AttemptContext } from '../engine/attempt.ts'
import { TIME_PARAM } from '../engine/params.ts'
import type { Recipe } from '../plan.ts'

/** `ingredients` are JSON. */
export function recipeOf(...ingredients: unknown[]): Recipe {
  return createHash('sha256').update(JSON.stringify(ingredients)).digest('base64').slice(0, 24)
}

/**
 * What any function of a job can reach: `code`, which is all or part of `bundle`, its packages, the parameters and the side files.
 * A schedule's time is left out, since the result of a task that reads it is not kept.
 */
export async function recipeOfProgram(
  bundle: string,
  attempt: AttemptContext,
  code = bundle.slice(0, bundle.lastIndexOf(SOURCE_MAP_MARK)),
): Promise<Recipe> {
  const { options, sideFiles } = attempt.task
  const params = options.params.filter(([name]) => !options.isScheduled || name !== TIME_PARAM)
  const files: string[][] = []
  for (const [name, path] of sideFiles) files.push([name, await hashOfFile(path, attempt)])
  return recipeOf(withoutPaths(code, bundle), packagesDigestOf(bundle), params, files.sort())
}

/** esbuild names each module's file in a comment above it, and in the wrapper of one that loads late. */
function withoutPaths(code: string, bundle: string): string {
  const paths = sourceFilesOf(bundle).map((file) => file.slice(1))
  const labels = new Set(paths.flatMap((path) => [`// ${path}`, `  ${JSON.stringify(path)}(`]))
  return code.replace(/^\/\/ .*|^ {2}".*?"\(/gm, (label) => (labels.has(label) ? '' : label))
}

async function hashOfFile(path: string, attempt: AttemptContext): Promise<string> {
  const hash = createHash('sha256')
  for await (const chunk of createReadStream(path, { highWaterMark: 2 ** 20 })) {
    hash.update(chunk)
    attempt.tick()
  }
  return hash.digest('hex')
}
