import { execFileSync } from 'node:child_process'
import { statSync, symlinkSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import { expect, test } from 'vitest'
import { listFiles, Namespace, parseLocation, unwrap } from '../../../storage/index.ts'
import { fileIn, tempDir, writeTree } from '../support.ts'

const NAMES = ['a.csv', 'b.txt', '[abc].csv', '.env', '_tmp/x.csv', 'out/_SUCCESS', 'out/p1', 'out/d/p2.csv']

function localTree() {
  const dir = tempDir()
  writeTree(dir, Object.fromEntries(NAMES.map((name) => [name, name])))
  return dir
}

function storedTree() {
  const ns = new Namespace()
  const owner = unwrap(ns.apply({ type: 'open', request: 'r', era: 'e' }))
  const files = NAMES.map((name) => [name, fileIn(`${owner}-b`)])
  ns.publish(owner, '/in', files)
  return ns
}

const namesOf = async (pattern) => (await listFiles(pattern)).map(({ name }) => name)

test.each([
  ['', ['[abc].csv', 'a.csv', 'b.txt', 'out/d/p2.csv', 'out/p1']],
  ['[abc].csv', ['[abc].csv']],
  ['[ab].csv', ['a.csv']],
  ['[!a].*', ['b.txt']],
  ['.env', ['.env']],
  ['_tmp', ['_tmp/x.csv']],
  ['.*', ['.env']],
  ['out/*', ['out/d/p2.csv', 'out/p1']],
  ['o*/', ['out/d/p2.csv', 'out/p1']],
  ['*/_SUCCESS', ['out/_SUCCESS']],
  ['**/*.csv', ['[abc].csv', 'a.csv', 'out/d/p2.csv']],
  ['{a,b}.*', ['a.csv', 'b.txt']],
])('%j means the same on disk and in the store', async (pattern, expected) => {
  const dir = localTree()
  expect(await namesOf(`${dir}/${pattern}`)).toEqual(expected.map((name) => `${dir}/${name}`))
  const stored = unwrap(storedTree().resolve(`mr:/in/${pattern}`))
  expect(stored.map(({ name }) => name)).toEqual(expected.map((name) => `mr:/in/${name}`))
})

test.each(['nope', '*.gz', 'nope/*', 'a.csv/x', 'a.csv/*', '[', '{a'])('%j is not found', async (pattern) => {
  await expect(listFiles(`${localTree()}/${pattern}`)).rejects.toMatchObject({ code: 'NOT_FOUND' })
  expect(storedTree().resolve(`/in/${pattern}`).code).toBe('NOT_FOUND')
})

test('names keep the spelling that the user gave, and paths are absolute', async () => {
  const dir = localTree()
  const path = join(dir, 'b.txt')
  const { mtimeMs, ctimeMs, ino } = statSync(path)
  for (const given of [`./${relative('.', dir)}`, `file://${dir}`]) {
    expect(await listFiles(`${given}/*.txt`)).toEqual([
      { name: `${given}/b.txt`, path, size: 5, modifiedMs: mtimeMs, changedMs: ctimeMs, inode: ino },
    ])
  }
})

test('parentheses in a glob are themselves', async () => {
  const dir = tempDir()
  writeTree(dir, { 'report (1).csv': '', 'report 1.csv': '' })
  expect(await namesOf(`${dir}/report (1)*`)).toEqual([`${dir}/report (1).csv`])
})

test('symlinks are followed, but not round a loop', async () => {
  const dir = localTree()
  symlinkSync(join(dir, 'out'), join(dir, 'out/d/loop'))
  symlinkSync(join(dir, 'a.csv'), join(dir, 'out/link'))
  expect(await namesOf(`${dir}/out`)).toEqual(['d/p2.csv', 'link', 'p1'].map((name) => `${dir}/out/${name}`))
})

test('a pipe or a broken link is refused only where it would be read', async () => {
  const dir = localTree()
  execFileSync('mkfifo', [join(dir, 'pipe')])
  symlinkSync('gone', join(dir, 'out/broken'))
  await expect(listFiles(`${dir}/p*`)).rejects.toMatchObject({ code: 'USAGE' })
  await expect(listFiles(`${dir}/out`)).rejects.toThrow('out/broken does not exist')
  expect(await listFiles(`${dir}/**/*.txt`)).toHaveLength(1)
})

test('locations', () => {
  expect(parseLocation('books/')).toEqual({ kind: 'local', path: resolve('books') })
  expect(parseLocation('mr:logs//may/')).toEqual({ kind: 'store', path: '/logs/may' })
  expect(parseLocation('file:///mnt/50%?')).toEqual({ kind: 'shared', path: '/mnt/50%?' })
  expect(parseLocation('s3://bucket/50%?#/')).toEqual({ kind: 's3', path: 's3://bucket/50%?#' })
  expect(() => parseLocation('s3:///key')).toThrow('names no bucket')
  expect(() => parseLocation('gs://bucket/key')).toThrow('gs:// paths are not supported')
  expect(() => parseLocation('file://mnt/data')).toThrow('three slashes')
  expect(() => parseLocation('mr:/..')).toThrow('outside the store')
})
