import type { ByteSink, PairWriter } from '../contract.ts'
import { type FileFormat, where } from '../format.ts'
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

export const jsonl: FileFormat<Newline> = {
  layouts: lines.layouts,
  async *read(piece) {
    for await (const batch of readLines(piece)) {
      const filled = where(batch, (line) => line.trim() !== '')
      yield { ...filled, record: (index) => parse(filled.record(index)) }
    }
  },
}

export function jsonlWriter(sink: ByteSink): PairWriter {
  return {
    write(key, value) {
      sink.writeText(`${toJson(key === null ? value : { key, value })}\n`)
    },
  }
}
