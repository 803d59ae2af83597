// Decides when Parquet writers end their row groups. A task has a writer for each partition, and they share one budget.

import type { ParquetWriter } from './write.ts'

export class RowGroups {
  private readonly holding = new Set<ParquetWriter>()
  private heldBytes = 0

  constructor(private readonly budgetBytes: number) {}

  write(writer: ParquetWriter, row: unknown[]): void {
    const before = writer.bufferedBytes
    writer.write(row)
    this.holding.add(writer)
    this.heldBytes += writer.bufferedBytes - before
    if (this.heldBytes > this.budgetBytes) this.flushLargest()
  }

  /** Frees half of the budget, so that the writers are sorted rarely. */
  private flushLargest(): void {
    for (const writer of [...this.holding].sort((a, b) => b.bufferedBytes - a.bufferedBytes)) {
      if (this.heldBytes <= this.budgetBytes / 2) return
      this.heldBytes -= writer.bufferedBytes
      this.holding.delete(writer)
      writer.flush()
    }
  }
}
