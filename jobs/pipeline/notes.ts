// A note is a list of values that a task hands to the planner, each as its length and its bytes.

import { ByteWriter, decodeValue, encodeValue, viewOf } from '../codec/index.ts'
import { Refusal } from '../engine/faults.ts'
import { MAX_NOTE_BYTES, type StepResult, TOO_MUCH_COLLECTED } from '../plan.ts'

const LENGTH_BYTES = 4

export class NoteWriter {
  private readonly writer = new ByteWriter()

  add(value: unknown): void {
    const { writer } = this
    const start = writer.length
    try {
      writer.writeUint32(0)
      encodeValue(value, writer)
    } catch (error) {
      writer.length = start
      throw error
    }
    writer.view.setUint32(start, writer.length - start - LENGTH_BYTES, true)
    if (writer.length > MAX_NOTE_BYTES) throw new Refusal(TOO_MUCH_COLLECTED)
  }

  finish(): Uint8Array | undefined {
    return this.writer.length > 0 ? new Uint8Array(this.writer.written()) : undefined
  }
}

export function valuesOf({ notes }: StepResult): unknown[] {
  const values: unknown[] = []
  for (const note of notes) {
    const view = viewOf(note)
    for (let end = 0; end < note.length; ) {
      const start = end + LENGTH_BYTES
      end = start + view.getUint32(end, true)
      values.push(decodeValue(note, start, end))
    }
  }
  return values
}
