import fc from 'fast-check'
import { pack, unpack } from 'msgpackr'
import { expect, test } from 'vitest'
import { Namespace, unwrap } from '../../../storage/index.ts'
import { fileIn } from '../support.ts'

let requests = 0
const open = (ns, era = 'e') => unwrap(ns.apply({ type: 'open', request: `r${++requests}`, era }))
const paths = (ns, path = '/') => unwrap(ns.list(path)).map((entry) => entry.path)

function put(ns, path, names = [''], overwrite = false) {
  const owner = open(ns)
  const files = names.map((name) => [name, fileIn(`${owner}-b`)])
  return { ...ns.apply({ type: 'put', request: `r${++requests}`, owner, path, files, overwrite }), owner }
}

function copyOf(ns) {
  const copy = new Namespace()
  copy.restore(unpack(pack(ns.snapshot())))
  return copy
}

test('paths are normalised and cannot climb out', () => {
  const ns = new Namespace()
  put(ns, 'mr:a//./x/../__proto__/')
  expect(paths(ns, '/a')).toEqual(['/a/__proto__'])
  for (const path of ['/..', 'a/../../b', '/', 'a\0', 'x'.repeat(5000), 'd/'.repeat(101)]) {
    expect(put(ns, path).code).toBe('USAGE')
  }
  for (const names of [['../up'], ['/abs'], ['a', 'a'], ['a', 'a/b'], ['a/b', 'a'], ['', 'a'], []]) {
    expect(put(ns, '/out', names).code).toBe('USAGE')
  }
  expect(put(ns, 'd/'.repeat(60), [`${'d/'.repeat(60)}f`]).code).toBe('USAGE')
  expect(paths(ns)).toEqual(['/a'])
})

test('a file and a folder cannot share a name, and a folder goes with its last file', () => {
  const ns = new Namespace()
  put(ns, '/a/b/c')
  put(ns, '/a/d')
  expect(put(ns, '/a/b').code).toBe('EXISTS')
  expect(put(ns, '/a/d/e').message).toContain('mr:/a/d is a file')
  expect(unwrap(ns.list('/'))).toEqual([{ path: '/a', size: 2, file: null }])
  expect(ns.remove('/a/b', false).code).toBe('USAGE')
  ns.remove('/a/b/c')
  expect(paths(ns, '/a')).toEqual(['/a/d'])
  expect(ns.remove('/a/b').code).toBe('NOT_FOUND')
})

test("overwrite replaces a job's output, and for put a file, but no other folder", () => {
  const ns = new Namespace()
  const old = put(ns, '/out', ['part-00000', '_SUCCESS'])
  put(ns, '/data', ['a'])
  put(ns, '/file')
  const job = open(ns)
  for (const path of ['/data', '/file']) expect(ns.reserve(job, path, true).code).toBe('EXISTS')
  expect(put(ns, '/data', ['b'], true).code).toBe('EXISTS')
  expect(put(ns, '/file', [''], true).ok).toBe(true)
  expect(ns.reserve(job, '/out', false).code).toBe('EXISTS')
  expect(ns.reserve(job, '/out', true).ok).toBe(true)
  expect(ns.publish(job, '/out', [['new', fileIn(`${job}-b`)]]).ok).toBe(true)
  expect(paths(ns, '/out')).toEqual(['/out/new'])
  expect(ns.isGarbage(`${old.owner}-b`)).toBe(true)
})

test('a reservation keeps others away until its owner closes', () => {
  const ns = new Namespace()
  const [first, second] = [open(ns), open(ns)]
  ns.reserve(first, '/a/out', false)
  for (const path of ['/a', '/a/out', '/a/out/x']) {
    expect(ns.reserve(second, path, true).code).toBe('EXISTS')
    expect(put(ns, path).code).toBe('EXISTS')
  }
  expect(put(ns, '/a/output').ok).toBe(true)
  ns.close(first)
  expect(ns.publish(first, '/a/out', [['x', fileIn(`${first}-b`)]]).ok).toBe(false)
  expect(ns.reserve(second, '/a/out', false).ok).toBe(true)
})

test('a held input outlives its name, and garbage cannot be held again', () => {
  const ns = new Namespace()
  const block = `${put(ns, '/in').owner}-b`
  const job = open(ns)
  ns.hold(job, [fileIn(block)])
  ns.remove('/in')
  expect(ns.isGarbage(block)).toBe(false)
  ns.close(job)
  expect(ns.isGarbage(block)).toBe(true)
  expect(ns.hold(open(ns), [fileIn(block)]).ok).toBe(false)
})

test('a kept owner cannot be abandoned, and an abandoned one cannot be kept', () => {
  const ns = new Namespace()
  const [job, upload] = [open(ns), open(ns)]
  expect(ns.keep(job)).toBe(true)
  expect(ns.uploads()).toEqual([upload])
  for (const owner of [job, upload]) ns.apply({ type: 'abandon', owner })
  expect([ns.keep(job), ns.keep(upload)]).toEqual([true, false])
})

test('a repeated request takes effect once, across a snapshot too', () => {
  const ns = new Namespace()
  put(ns, '/a')
  const remove = { type: 'remove', request: 'again', path: '/a', recursive: false }
  ns.apply(remove)
  put(ns, '/a')
  const copy = copyOf(ns)
  expect(copy.apply(remove).ok).toBe(true)
  expect(paths(copy)).toEqual(['/a'])
})

test('an owner that a takeover lost is never issued again, and its blocks are not garbage', () => {
  const ns = new Namespace()
  open(ns, 'a')
  const survivor = copyOf(ns)
  const lost = open(ns, 'a')
  for (let i = 0; i < 3; i++) {
    const owner = open(survivor, 'b')
    expect(owner).not.toBe(lost)
    survivor.close(owner)
  }
  expect(survivor.isGarbage(`${lost}-b`)).toBe(false)
})

test('an unknown command throws, so that its voter stops', () => {
  expect(() => new Namespace().apply({ type: 'link', request: 'r' })).toThrow('no command "link"')
})

test('a snapshot of an unknown version is refused untouched', () => {
  const ns = new Namespace()
  put(ns, '/a')
  expect(() => ns.restore({ ...ns.snapshot(), version: 2 })).toThrow('format 2')
  expect(paths(ns)).toEqual(['/a'])
  ns.restore(undefined)
  expect(paths(ns)).toEqual([])
})

test('in any history a restored replica agrees, garbage stays garbage, and no named block is garbage', () => {
  const path = fc.array(fc.constantFrom('a', 'b', '..', '_SUCCESS'), { maxLength: 3 }).map((p) => p.join('/'))
  const owner = fc.integer({ min: 1, max: 5 }).map((n) => `e-${n}`)
  const file = owner.map((id) => fileIn(`${id}-b`))
  const files = fc.array(fc.tuple(path, file), { maxLength: 2 })
  const request = fc.nat(200).map(String)
  const step = fc.oneof(
    request.map((id) => ['apply', { type: 'open', request: id, era: 'e' }]),
    fc.tuple(fc.constant('apply'), fc.record({ type: fc.constant('put'), request, owner, path, files })),
    fc.tuple(fc.constantFrom('keep', 'close'), owner),
    fc.tuple(fc.constantFrom('hold', 'release'), owner, fc.array(file, { maxLength: 2 })),
    fc.tuple(fc.constant('reserve'), owner, path, fc.boolean()),
    fc.tuple(fc.constant('publish'), owner, path, files),
    fc.tuple(fc.constant('remove'), path),
  )
  const blocks = [1, 2, 3, 4, 5].map((n) => `e-${n}-b`)
  const history = fc.property(fc.array(step, { minLength: 30, maxLength: 60 }), (steps) => {
    const ns = new Namespace()
    let garbage = []
    for (const [method, ...args] of steps) {
      const replica = copyOf(ns)
      expect(replica[method](...args)).toEqual(ns[method](...args))
      expect(replica.snapshot()).toEqual(ns.snapshot())
      expect([...replica.referencedBlocks()].sort()).toEqual([...ns.referencedBlocks()].sort())
      expect(garbage.every((block) => ns.isGarbage(block))).toBe(true)
      garbage = blocks.filter((block) => ns.isGarbage(block))
      for (const [, { extents }] of unwrap(ns.files('/'))) expect(garbage).not.toContain(extents[0].block)
    }
  })
  fc.assert(history, { seed: 1, numRuns: 100 })
})

const move = (ns, from, to, overwrite = false, request = `r${++requests}`) =>
  ns.apply({ type: 'move', request, from, to, overwrite })

test('a move takes effect once, keeps its blocks, and frees those that it replaces', () => {
  const ns = new Namespace()
  const moved = put(ns, '/new/out', ['_SUCCESS', 'day=1/part']).owner
  const replaced = put(ns, '/out', ['_SUCCESS', 'day=2/part']).owner
  expect(move(ns, '/new/out', 'mr:/out', true, 'once').ok).toBe(true)
  expect([paths(ns), paths(ns, '/out')]).toEqual([['/out'], ['/out/_SUCCESS', '/out/day=1']])
  expect([ns.isGarbage(`${moved}-b`), ns.isGarbage(`${replaced}-b`)]).toEqual([false, true])

  put(ns, '/new/out')
  const successor = copyOf(ns)
  expect(move(successor, '/new/out', 'mr:/out', true, 'once').ok).toBe(true)
  expect(successor.snapshot().files).toEqual(ns.snapshot().files)
  expect(move(ns, '/out/day=1/part', '/out/day=1/renamed').ok).toBe(true)
  expect([paths(ns, '/out/day=1'), ns.fileCount]).toEqual([['/out/day=1/renamed'], 3])
})

test.each([
  ['/absent', '/x', false, 'does not exist'],
  ['/', '/x', false, 'cannot be moved'],
  ['/out', '/file', false, 'pass --overwrite'],
  ['/out', '/plain', true, "not a job's output"],
  ['/file', '/out', true, 'to move into it'],
  ['/out', '/file/x', true, 'is a file'],
  ['/out', '/out', true, 'into itself'],
  ['/out', '/out/x', true, 'into itself'],
  ['/out/a', '/out', true, 'a folder that holds it'],
  ['/out', '/busy/x', true, 'a job is writing'],
  ['/busy/part', '/x', false, 'a job is writing'],
  ['/out', 'd/'.repeat(99), false, 'folders deep'],
  ['/out', 'x'.repeat(4090), false, 'longer than'],
])('a move of %s is refused, and changes nothing (%#)', (from, to, overwrite, why) => {
  const ns = new Namespace()
  put(ns, '/out', ['_SUCCESS', 'a/part'])
  put(ns, '/plain', ['a'])
  put(ns, '/file')
  put(ns, '/busy', ['_SUCCESS', 'part'])
  unwrap(ns.reserve(open(ns), '/busy', true))
  const before = ns.snapshot().files
  expect(move(ns, from, to, overwrite).message).toContain(why)
  expect(ns.snapshot().files).toEqual(before)
})

test('a deep listing has the files of all partitions', () => {
  const ns = new Namespace()
  put(ns, '/out', ['a=1/b=x/part', 'a=2/b=x/part'])
  expect(unwrap(ns.list('/out', true)).map(({ path }) => path)).toEqual([
    '/out/a=1/b=x/part',
    '/out/a=2/b=x/part',
  ])
})
