import { readdirSync, renameSync, statSync } from 'node:fs'
import { hostname } from 'node:os'
import { afterEach, describe, expect, it, vi } from 'vitest'
import { folderSink } from '../../scheduler/files/folder-sink.ts'
import { sync } from '../../storage/bytes.ts'
import { save } from '../../storage/client/save.ts'
import { keptFiles, MAX_FILES, unwrap } from '../../storage/index.ts'
import { sandbox } from '../e2e/fixtures.ts'

vi.mock('../../storage/bytes.ts', { spy: true })
const hooks = vi.hoisted(() => ({ beforeMove: undefined }))
vi.mock('node:fs/promises', async (original) => {
  const fs = await original()
  const hooked = (move) => async (from, to) => {
    await hooks.beforeMove?.(from, to)
    return move(from, to)
  }
  return { ...fs, rename: hooked(fs.rename), link: hooked(fs.link) }
})
vi.mock('node:timers/promises', async (original) => {
  const timers = await original()
  return { ...timers, setTimeout: () => timers.setImmediate() }
})
afterEach(() => (hooks.beforeMove = undefined))

describe('the rule', () => {
  it('drops all that is in a written partition, and old side outputs', () => {
    const stay = ['README', '.keep', 'day=10/part-0', 'day=2/_note', 'sales/_a=1/part-0', 'sales/_a=2/part-0']
    const go = ['_SUCCESS', '_map-00003-a=b', 'day=1/part-7', 'day=1/.crc', 'day=1/_tmp/part-0']
    const top = (path) => path.replace(/^day/, 'all/day')
    const kept = keptFiles('out', [...stay, ...go].map(top), ['all/day=1/part-0', '_map-00000-x'])
    expect([...unwrap(kept)]).toEqual(stay.map(top))
  })

  it('knows a partition however its name is escaped', () => {
    const stay = ['c=%5F_HIVE_DEFAULT_PARTITION__/a', 'c=a%2520b/a']
    const written = ['c=a%20b/part-0', 'c=São/part-0', 'c=__HIVE_DEFAULT_PARTITION__/part-0']
    expect([...unwrap(keptFiles('out', [...stay, 'c=a b/a', 'c=S%C3%A3o/a'], written))]).toEqual(stay)
  })

  it.each([
    ['day=1/part-0', 'part-0', 'in no partition'],
    ['day=1/part-0', 'day=1/city=x/part-0', 'does not fit'],
    ['day=2/part-0', 'day=1/city=x/part-0', 'does not fit'],
    ['day=1/city=x/part-0', 'day=1/part-0', 'does not fit'],
    ['_day=1/part-0', 'city=x/part-0', 'does not fit'],
    ['a=1/b=1/part-0', 'b=1/a=1/part-0', 'does not fit'],
    ['part-0', 'day=1/part-0', 'does not fit'],
    ['sales/day=1/part-0', 'day=1/part-0', 'does not fit'],
    ['sales/part-0', 'sales/day=1/part-0', 'does not fit'],
    ['sales', 'sales/day=1/part-0', 'does not fit'],
    ['day=1/part-0.parquet', 'day=2/part-0', 'another format'],
    ['sales/day=1/part-0', 'sales/day=2/part-0.parquet', 'another format'],
  ])('refuses %s beside %s', (old, written, why) => {
    expect(keptFiles('out', [old], [written]).message).toContain(why)
  })

  it.each([
    ['day=1/part-0.snappy.parquet', 'day=2/part-0.parquet', 1],
    ['sales/day=1/part-0.parquet', 'refunds/day=1/part-0', 1],
    ['day=1.5/part-0', 'day=2/part-0', 1],
    ['day=1/part-0.parquet', 'day=1/part-0', 0],
  ])('lets %s be followed by %s', (old, written, kept) => {
    expect(unwrap(keptFiles('out', [old], [written])).size).toBe(kept)
  })

  it('counts the kept files against the limit', () => {
    const old = Array.from({ length: MAX_FILES }, (_, at) => `d=0/part-${at}`)
    expect(keptFiles('out', old, ['d=1/part-0']).message).toContain('would have 100001 files')
  })
})

describe('in a folder', () => {
  const OLD = { _SUCCESS: '', 'd=1/c=x/part-0': 'old', 'd=1/c=x/part-1': 'old', 'd=2/c=x/part-0': 'old' }
  const NEW = { _SUCCESS: '', 'd=1/c=x/part-0': 'new', 'd=2/c=x/part-0': 'old' }

  function withOld() {
    const box = sandbox()
    for (const [name, text] of Object.entries(OLD)) box.write(`work/out/${name}`, text)
    return box
  }

  function contents(box) {
    const names = readdirSync(box.path('work/out'), { recursive: true })
    const files = names.filter((name) => statSync(box.path('work/out', name)).isFile())
    return Object.fromEntries(files.map((name) => [name, box.read(`work/out/${name}`)]))
  }

  async function stage(box, name = 'd=1/c=x/part-0', staging = '.mrpeer-a') {
    const output = { kind: 'folder', path: box.path('work/out'), overwrite: false, overwritePartitions: true }
    const sink = folderSink({ ...output, staging })
    await sink.staging.open()
    box.write(`work/${staging}/attempt/${name}`, 'new')
    const files = await sink.deliver(sink.attemptDir('attempt'), [name])
    const publish = () => sink.staging.publish([{ attempt: 'attempt', files }])
    const clear = () => sink.staging.clear()
    return { publish, clear, finish: () => publish().finally(clear) }
  }

  /** Starts to publish, and freezes before the move that `isDue` picks. Gives a function that lets it go on. */
  async function freeze(job, isDue) {
    let thaw
    const frozen = new Promise((resolve) => {
      hooks.beforeMove = (from, to) => {
        if (!isDue(from, to)) return
        hooks.beforeMove = undefined
        resolve()
        return new Promise((go) => (thaw = go))
      }
    })
    const publishing = job.publish()
    await frozen
    return () => {
      thaw()
      return publishing
    }
  }
  const movesIn = (from) => from.endsWith('/output')

  it.each([1, 2, 3, 4])(
    'a master that freezes at move %i does no harm, and the next finishes',
    async (move) => {
      const box = withOld()
      const job = await stage(box)
      let moves = 0
      const thaw = await freeze(job, () => ++moves === move)
      await job.publish()
      expect(contents(box)).toEqual(NEW)
      await (await stage(box, 'd=3/c=x/part-0', '.mrpeer-b')).finish()
      await thaw()
      await job.clear()
      expect(contents(box)).toEqual({ ...NEW, 'd=3/c=x/part-0': 'new' })
      expect(readdirSync(box.path('work'))).toEqual(['out'])
    },
  )

  it('an attempt syncs every folder on the way to its parts', async () => {
    const box = withOld()
    sync.mockClear()
    await stage(box)
    const synced = ['', 'attempt', 'attempt/d=1', 'attempt/d=1/c=x', 'attempt/d=1/c=x/part-0']
    expect(sync.mock.calls.flat().sort()).toEqual(synced.map((path) => box.path('work/.mrpeer-a', path)))
  })

  it('a second job waits for the first, or fails if that stays frozen', async () => {
    const box = withOld()
    const first = await stage(box)
    const thaw = await freeze(first, movesIn)
    await expect((await stage(box, 'd=3/c=x/part-0', '.mrpeer-b')).finish()).rejects.toThrow('another job')
    const waiting = (await stage(box, 'd=4/c=x/part-0', '.mrpeer-c')).finish()
    await Promise.all([thaw(), waiting])
    expect(contents(box)).toEqual({ ...NEW, 'd=4/c=x/part-0': 'new' })
  })

  it('a job puts back what a killed run had moved aside', async () => {
    const box = withOld()
    await freeze(await stage(box), movesIn)
    renameSync(box.path('work/.mrpeer-a'), box.path(`work/.mrpeer-${hostname()}-${2 ** 30}-a`))
    await (await stage(box, 'd=3/c=x/part-0', '.mrpeer-b')).finish()
    expect(contents(box)).toEqual({ ...OLD, 'd=3/c=x/part-0': 'new' })
  })

  it('a file that appears at the last moment is not lost', async () => {
    const box = withOld()
    const job = await stage(box)
    const thaw = await freeze(job, (_, to) => to.endsWith('/replaced'))
    box.write('work/out/d=5/c=x/part-0', 'late')
    await expect(thaw().finally(job.clear)).rejects.toThrow('changed while')
    expect(contents(box)).toEqual({ ...OLD, 'd=5/c=x/part-0': 'late' })
  })

  it('a fetch keeps the other partitions, and refuses another layout', async () => {
    const box = withOld()
    async function* body() {
      yield Buffer.from('new')
    }
    const fetch = (name) => {
      const files = [
        ['_SUCCESS', { size: 0 }],
        [name, { size: 3 }],
      ]
      return save(files, body(), box.path('work/out'), false, true)
    }
    await expect(fetch('d=1/part-0')).rejects.toThrow('does not fit')
    await fetch('d=1/c=x/part-0')
    expect(contents(box)).toEqual(NEW)
  })
})
