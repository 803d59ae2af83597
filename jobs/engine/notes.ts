// A note is a list of values that a task hands to the planner, each as its topic, its length and its bytes.

import { ByteWriter, decodeValue, encodeValue, viewOf } from '../codec/index.ts'
import { MAX_NOTE_BYTES, type StepResult, TOO_MUCH_COLLECTED } from '../plan.ts'
import { Refusal } from './faults.ts'

const TOPICS = ['items', 'hot keys', 'key types', 'layout', 'columns', 'rows'] as const
const HEADER_BYTES = 5

export type Topic = (typeof TOPICS)[number]

export class NoteWriter {
  private readonly writer = new ByteWriter()

  add(topic: Topic, value: unknown): void {
    const { writer } = this
    const start = writer.length
    try {
      writer.writeByte(TOPICS.indexOf(topic))
      writer.writeUint32(0)
      encodeValue(value, writer)
    } catch (error) {
      writer.length = start
      throw error
    }
    writer.view.setUint32(start + 1, writer.length - start - HEADER_BYTES, true)
    if (writer.length > MAX_NOTE_BYTES) throw new Refusal(TOO_MUCH_COLLECTED)
  }

  finish(): Uint8Array | undefined {
    return this.writer.length > 0 ? new Uint8Array(this.writer.written()) : undefined
  }
}

export function notedIn({ notes }: StepResult, topic: Topic): unknown[] {
  const values: unknown[] = []
  for (const note of notes) {
    const view = viewOf(note)
    for (let end = 0; end < note.length; ) {
      const isWanted = TOPICS[note[end]] === topic
      const start = end + HEADER_BYTES
      end = start + view.getUint32(end + 1, true)
      if (isWanted) values.push(decodeValue(note, start, end))
    }
  }
  return values
}
