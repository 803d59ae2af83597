import { expect, it } from 'vitest'
import { isAlive } from '../support/sandbox.ts'
import { sandbox } from './fixtures.ts'

it("a job's children and its changes to built-in objects end with it, on a peer that goes on", async () => {
  const box = sandbox()
  const client = await box.startCluster(1)
  const input = box.write('in.txt', 'a\n')
  const run = async (name, code) => {
    const job = box.write(`${name}.ts`, `export default { reducers: 0, map(_, ctx) { ${code} } }`)
    expect((await client.run(job, { input, output: box.path(name) })).error).toBeUndefined()
    return box.read(`${name}/part-00000`).trim().split('\t')[1]
  }
  const child = await run(
    'untidy',
    `Math.random = () => 4
     const child = require('child_process').spawn('sleep', ['100'], { detached: ${process.platform === 'linux'}, stdio: 'ignore' })
     child.unref()
     ctx.emit('pid', child.pid)`,
  )
  expect(await run('next', "ctx.emit('leaked', Math.random() === 4)")).toBe('false')
  await expect.poll(() => isAlive(Number(child))).toBe(false)
})
