import type { MapOutputFile } from '../../task.ts'
import type { AttemptContext } from '../attempt.ts'
import { type Pair, PairEncoder } from '../shuffle/pair.ts'
import { RunWriter } from '../shuffle/run-writer.ts'
import type { Output } from './buffered.ts'

/** A part that stays on this peer: a map output of one region. */
export class KeptPart implements Output {
  kept?: MapOutputFile
  keptRecords = 0
  private readonly writer: RunWriter
  private readonly encoder = new PairEncoder()

  constructor(private readonly attempt: AttemptContext) {
    this.writer = new RunWriter(attempt)
  }

  emit(key: unknown, value: unknown): void {
    this.write(this.encoder.encode(key, value))
  }

  write(pair: Pair): void {
    this.writer.add(pair)
    this.keptRecords++
    if (this.writer.isFrameFull) this.endFrame()
  }

  finish(): void {
    this.writer.endRegion()
    this.kept = this.writer.finish()
  }

  private endFrame(): void {
    this.attempt.aside(() => this.writer.endFrame())
  }
}
