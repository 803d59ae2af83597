// An overwrite that stops between its two renames must not cost the old output.

import { spawnSync } from 'node:child_process'
import { mkdirSync, readdirSync, renameSync } from 'node:fs'
import { hostname } from 'node:os'
import { basename } from 'node:path'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { folderSink } from '../../scheduler/files/folder-sink.ts'
import { save } from '../../storage/client/save.ts'
import { removeOrphans } from '../../storage/index.ts'
import { sandbox } from '../e2e/fixtures.ts'

const failing = vi.hoisted(() => new Set())
vi.mock('node:fs/promises', async (original) => {
  const fs = await original()
  const rename = async (from, to) => {
    if (failing.has(basename(from))) throw Object.assign(new Error(`EIO: rename '${from}'`), { code: 'EIO' })
    return fs.rename(from, to)
  }
  const access = async (path) => {
    if (failing.has('access')) throw Object.assign(new Error(`EIO: access '${path}'`), { code: 'EIO' })
    return fs.access(path)
  }
  return { ...fs, rename, access }
})
afterEach(() => failing.clear())

function withOldOutput() {
  const box = sandbox()
  box.write('work/out/part-00000', 'old')
  box.write('work/out/_SUCCESS', '')
  return box
}

async function stage(box, name = '.staging') {
  const sink = folderSink({ kind: 'folder', path: box.path('work/out'), overwrite: true, staging: name })
  await sink.staging.open()
  box.write(`work/${name}/attempt/part-00000`, 'new')
  const files = await sink.deliver(sink.attemptDir('attempt'), ['part-00000'])
  return {
    publish: () => sink.staging.publish([{ attempt: 'attempt', files }]),
    clear: () => sink.staging.clear(),
  }
}

function fetch(box) {
  const body = (async function* () {
    yield Buffer.from('new')
  })()
  return save([['part-00000', { size: 3, extents: [] }]], body, box.path('work/out'), true)
}

function expectOnly(box, text) {
  expect(readdirSync(box.path('work'))).toEqual(['out'])
  expect(readdirSync(box.path('work/out')).sort()).toEqual(['_SUCCESS', 'part-00000'])
  expect(box.parts('work/out')).toBe(text)
}

describe('when the last rename fails', () => {
  it("a job's old output goes back", async () => {
    const box = withOldOutput()
    const job = await stage(box)
    failing.add('output')
    await expect(job.publish()).rejects.toThrow('EIO')
    await job.clear()
    expectOnly(box, 'old')
  })

  it("a fetch's old output goes back", async () => {
    const box = withOldOutput()
    failing.add('output')
    await expect(fetch(box)).rejects.toThrow('EIO')
    expectOnly(box, 'old')
  })

  it('nothing appears where there was nothing', async () => {
    const box = sandbox()
    const job = await stage(box)
    failing.add('output')
    await expect(job.publish()).rejects.toThrow('EIO')
    await job.clear()
    expect(readdirSync(box.path('work'))).toEqual([])
  })

  it('old output that cannot go back is kept, and the error says where', async () => {
    const box = withOldOutput()
    failing.add('output').add('replaced')
    const { message } = await fetch(box).catch((error) => error)
    const [staging] = readdirSync(box.path('work'))
    expect(message).toContain(box.path('work', staging, 'replaced'))
    expect(box.parts(`work/${staging}/replaced`)).toBe('old')
  })

  it('old output goes beside what has taken its place', async () => {
    const box = withOldOutput()
    const job = await stage(box)
    failing.add('output')
    await expect(job.publish()).rejects.toThrow('EIO')
    box.write('work/out/part-00000', 'other')
    await job.clear()
    const names = readdirSync(box.path('work')).sort()
    expect(names.map((name) => box.parts(`work/${name}`))).toEqual(['other', 'old'])
  })
})

it('the next run puts back what a process that died between the renames had moved', async () => {
  const box = withOldOutput()
  const job = await stage(box, `.mrpeer-${hostname()}-${spawnSync('true').pid}-job`)
  failing.add('output')
  await expect(job.publish()).rejects.toThrow('EIO')
  await removeOrphans(box.path('work'))
  expectOnly(box, 'old')
})

it('publishing again changes nothing, and old output stays gone once it has been replaced', async () => {
  const box = withOldOutput()
  const job = await stage(box)
  await job.publish()
  await job.publish()
  expect(box.parts('work/out')).toBe('new')
  mkdirSync(box.path('elsewhere'))
  renameSync(box.path('work/out'), box.path('elsewhere/out'))
  await job.clear()
  expect(readdirSync(box.path('work'))).toEqual([])
})

it('keeps the old output through a fault that also hides the new one', async () => {
  const box = withOldOutput()
  const job = await stage(box)
  failing.add('output').add('access')
  await expect(job.publish()).rejects.toThrow('EIO')
  await job.clear().catch(() => {})
  failing.clear()
  await job.clear()
  expectOnly(box, 'old')
})
