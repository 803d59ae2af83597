// Hidden names and table formats, which mean the same on disk, in the store and in S3.

import { symlinkSync } from 'node:fs'
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest'
import {
  listFiles,
  listObjects,
  Namespace,
  refuseExpandedTables,
  StoreClient,
  unwrap,
} from '../../../storage/index.ts'
import { useAws } from '../../support/aws.ts'
import { MockAws } from '../s3/mock-aws.ts'
import { fileIn, tempDir, writeTree } from '../support.ts'

const NAMES = [
  'hive/_day=1/a',
  'hive/_day=1/_map-00007-a=b',
  'hive/_day=2/b',
  'hive/_map-00007-a=b',
  'hive/_temporary/day=3/c',
  'lake/notes.txt',
  'lake/delta/_delta_log/00000000000000000000.json',
  'lake/delta/part-0.parquet',
  'lake/delta/part-1.parquet',
  'lake/delta/day=1/part-2.parquet',
  'hudi/.hoodie/hoodie.properties',
  'hudi/2024/05/a.parquet',
  'iceberg/metadata/00001-9c12d441-03fe-4693-9a96-a0705ddf69c1.metadata.json',
  'iceberg/data/day=1/a.parquet',
  'hadoop/metadata/v2.metadata.json',
  'hadoop/data/a.parquet',
  'plain/metadata/a.metadata.json',
  'plain/data/a',
]

const aws = new MockAws()
beforeAll(async () => {
  await aws.start()
  useAws(aws.endpoint)
  for (const name of NAMES) aws.put(`in/${name}`, 'x')
})
afterAll(() => {
  aws.close()
  vi.unstubAllEnvs()
})

function localTree() {
  const dir = tempDir()
  writeTree(dir, Object.fromEntries(NAMES.map((name) => [name, 'x'])))
  return dir
}

async function listStored(pattern) {
  const ns = new Namespace()
  const owner = unwrap(ns.apply({ type: 'open', request: 'r', era: 'e' }))
  ns.publish(
    owner,
    '/in',
    NAMES.map((name) => [name, fileIn(`${owner}-b`)]),
  )
  return unwrap(ns.resolve(pattern))
}

describe.each([
  ['on disk', localTree, listFiles],
  ['in a shared folder', () => `file://${localTree()}`, listFiles],
  ['in the store', () => 'mr:/in', listStored],
  ['in S3', () => 's3://b/in', listObjects],
])('%s', (_, makeTop, list) => {
  test('partitions are not hidden, and what is no table is read', async () => {
    const top = makeTop()
    const partitions = ['hive/_day=1/a', 'hive/_day=2/b']
    for (const [pattern, expected] of [
      ['hive', partitions],
      ['hive/*', partitions],
      ['hive/*/*', partitions],
      ['hive/**', partitions],
      ['hive/_day=*', partitions],
      ['hive/_map*', ['hive/_map-00007-a=b']],
      ['plain', ['plain/data/a', 'plain/metadata/a.metadata.json']],
      ['plain/data', ['plain/data/a']],
      ['lake/**/*.txt', ['lake/notes.txt']],
      ['lake/delta/part-0.parquet', ['lake/delta/part-0.parquet']],
      ['lake/delta/_delta_log', ['lake/delta/_delta_log/00000000000000000000.json']],
    ]) {
      const names = (await list(`${top}/${pattern}`)).map(({ name }) => name.slice(top.length + 1))
      expect(names, pattern).toEqual(expected)
    }
  })

  test('a table is refused however it is reached', async () => {
    const top = makeTop()
    const delta = [
      '',
      '/delta',
      '/delta/*.parquet',
      '/delta/part-*',
      '/delta/**',
      '/*/day=1/*',
      '/delta/day=1',
    ]
    for (const [patterns, message] of [
      [delta.map((below) => `lake${below}`), 'lake/delta/ is a Delta Lake table'],
      [['hudi', 'hudi/2024/05', 'hu*/*/*/*.parquet'], 'hudi/ is a Hudi table'],
      [['iceberg', 'iceberg/data', 'ice*/data/*', 'iceberg/data/day=1/*'], 'iceberg/ is an Iceberg table'],
      [['hadoop/data'], 'hadoop/ is an Iceberg table'],
    ]) {
      for (const pattern of patterns) {
        await expect(list(`${top}/${pattern}`), pattern).rejects.toMatchObject({
          code: 'USAGE',
          message: expect.stringMatching(`${message}.*export it`),
        })
      }
    }
  })
})

test('a table is refused through a link, and when the shell has expanded the glob', async () => {
  const dir = localTree()
  symlinkSync(`${dir}/lake/delta/day=1`, `${dir}/link`)
  await expect(listFiles(`${dir}/link`)).rejects.toThrow('Delta Lake')
  const parts = [0, 1].map((part) => `${dir}/lake/delta/part-${part}.parquet`)
  await expect(refuseExpandedTables(parts)).rejects.toThrow('Delta Lake')
  await expect(refuseExpandedTables([parts[0], `${dir}/lake/notes.txt`, 'mr:/a'])).resolves.toBeUndefined()
})

test('a folder within a table is not put in the store without the log', async () => {
  const dir = localTree()
  const client = new StoreClient(() => Promise.reject(new Error('the upload began')))
  await expect(client.put(`${dir}/iceberg/data`, '/t')).rejects.toThrow('Iceberg')
  await expect(client.put(`${dir}/iceberg`, '/t')).rejects.toThrow('the upload began')
  await expect(client.put(`${dir}/hadoop/data/a.parquet`, '/t')).rejects.toThrow('the upload began')
})

test('in S3 each folder above the input costs one request, which a policy may refuse', async () => {
  for (const allowed of ['', 'in/hive/']) {
    aws.allowed = allowed
    aws.seen.length = 0
    expect(await listObjects('s3://b/in/hive/')).toHaveLength(2)
    expect(aws.seen).toHaveLength(3)
  }
  aws.allowed = ''
})
