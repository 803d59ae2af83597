import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { afterAll } from 'vitest'
import { JobBundle } from '../../../jobs/engine/job-bundle.ts'
import { Workspace } from '../harness.ts'

/** Bundles pipelines, runs their functions as a planner would, and decodes what they give as a task would. */
export function closures() {
  const space = new Workspace()
  symlinkSync(
    fileURLToPath(new URL('../../../node_modules', import.meta.url)),
    join(space.root, 'node_modules'),
  )
  afterAll(() => space.remove())

  /** `top` is on line 1 of the job's file, and `body` starts on line 3. */
  async function bundle(body, { top = '', files = {}, name = 'job.ts' } = {}) {
    const dir = space.dir()
    for (const [path, text] of Object.entries(files)) space.write(path, text, dir)
    const source = `import { definePipeline, sum } from 'mrpeer'; ${top}\nexport default definePipeline(async (p) => {\n${body}\n})`
    return space.bundle(space.write(name, source, dir))
  }

  /** The function's `p` is the encoder, and `root` is what it returns. */
  async function plan(path) {
    const encoder = await new JobBundle(path).loadEncoder()
    return { encoder, root: await encoder.definition.pipeline(encoder) }
  }

  async function receive(path, { bytes, values }, options = {}) {
    const decoder = await new JobBundle(path).loadDecoder()
    return decoder.decode(bytes, { readValue: (hash) => values.get(hash), ...options })
  }

  /** What the body returns, both as the planner has it and as a task gets it. */
  async function travel(body, options) {
    const path = await bundle(body, options)
    const { encoder, root } = await plan(path)
    const encoded = encoder.encode(root)
    return { path, encoded, original: root, copy: await receive(path, encoded) }
  }

  return { space, bundle, plan, receive, travel }
}
