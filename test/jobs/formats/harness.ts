import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterAll, expect } from 'vitest'
import { planSplits, readSplit, surveyFor, writersFor } from '../../../jobs/formats/index.ts'
import { streamBatches } from '../../../jobs/formats/stream.ts'

const folder = mkdtempSync(join(tmpdir(), 'mrpeer-formats-'))
afterAll(() => rmSync(folder, { recursive: true }))

export const ctx = { params: { kind: 'jsonl' }, attempt: 'a', count() {}, sideFile: (name) => name }

let made = 0

export function file(content, name = 'input') {
  const path = join(folder, String(made++))
  writeFileSync(path, content)
  const { size, mtimeMs } = statSync(path)
  return { name, size, local: { path, modifiedMs: mtimeMs } }
}

/** With `segmentBytes`, the files have no local path and are staged at most that much at a time. */
export function accessTo(files, { encoding = 'utf-8', segmentBytes = 0, notices = {}, choices } = {}) {
  const requests = []
  return {
    requests,
    notice: (kind, count) => {
      notices[kind] = (notices[kind] ?? 0) + count
    },
    encoding,
    choices,
    files: segmentBytes ? files.map(({ name, size }) => ({ name, size })) : files,
    async stage(index, position, length) {
      requests.push({ position, length })
      if (length < 1 || position + length > files[index].size) throw new Error('staged outside the file')
      return { path: files[index].local.path, offset: position, length: Math.min(length, segmentBytes) }
    },
  }
}

export function plan(input, access, splitBytes = 2 ** 30) {
  return planSplits(input, {
    ...access,
    fileCount: access.files.length,
    inputs: [],
    params: ctx.params,
    splitBytes,
  })
}

/** Every record with its place. One that cannot be parsed has an `error` instead. */
export async function readAll(input, files, options = {}) {
  const access = accessTo(files, options)
  const entries = []
  let inputBytes = 0
  for (const split of await plan(input, access, options.splitBytes)) {
    for await (const batch of readSplit(input, split, access, ctx)) {
      inputBytes += batch.inputBytes
      for (let index = 0; index < batch.count; index++) {
        const place = { file: batch.file, offset: batch.offset(index) }
        try {
          entries.push({ ...place, record: batch.record(index) })
        } catch (error) {
          entries.push({ ...place, error: error.message })
        }
      }
    }
  }
  expect(inputBytes).toBe(files.reduce((sum, { size }) => sum + size, 0))
  return entries
}

export async function records(input, content, options = {}) {
  const entries = await readAll(input, [file(content, options.name)], options)
  return entries.map(({ record, error }) => {
    if (error) throw new Error(error)
    return record
  })
}

export async function* readStream(name, bytes, input) {
  for await (const { count, record } of streamBatches({ name, encoding: 'utf-8', bytes }, input)) {
    for (let index = 0; index < count; index++) yield record(index)
  }
}

export function written(output, pairs, notice = () => {}) {
  const parts = []
  const copy = (data) => void parts.push(Buffer.from(data))
  const survey = surveyFor(output)
  for (const [key, value] of pairs) survey?.observe(key, value)
  const open = writersFor(output, { partitionBy: [], table: survey?.table() }, { ctx, notice })
  const writer = open({ write: copy, writeText: copy })
  for (const [key, value] of pairs) writer.write(key, value)
  writer.end?.()
  return Buffer.concat(parts)
}

export const inputError = (pattern) => ({ name: 'InputError', message: expect.stringMatching(pattern) })
