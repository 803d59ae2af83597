import type { ByteSink, PairWriter } from '../contract.ts'
import type { FileFormat, Records } from '../format.ts'
import { toJson } from '../json.ts'
import { lines, readLines } from './lines.ts'
import type { Newline } from './text-file.ts'

function parse(line: string): unknown {
  try {
    return JSON.parse(line)
  } catch (error) {
    throw new Error(
      `the line is not JSON (${(error as Error).message}); 'jsonl' takes one whole value a line`,
    )
  }
}

function valuesOf(batch: Records<string>): Records {
  const filled: number[] = []
  for (let line = 0; line < batch.count; line++) if (batch.record(line).trim()) filled.push(line)
  return {
    count: filled.length,
    record: (index) => parse(batch.record(filled[index])),
    offset: (index) => batch.offset(filled[index]),
  }
}

export const jsonl: FileFormat<Newline> = {
  layouts: lines.layouts,
  async *read(piece) {
    for await (const batch of readLines(piece)) yield valuesOf(batch)
  },
}

export function jsonlWriter(sink: ByteSink): PairWriter {
  return {
    write(key, value) {
      sink.writeText(`${toJson(key === null ? value : { key, value })}\n`)
    },
  }
}
