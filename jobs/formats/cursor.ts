/** A place in a stream of chunks, from which a reader can look ahead or take an exact count of bytes. */
export class Cursor {
  private buffered: Buffer = Buffer.alloc(0)

  constructor(
    private readonly chunks: AsyncGenerator<Buffer>,
    /** The offset of the next byte. */
    public offset: number,
  ) {}

  /** All that is buffered, which is at least `count` bytes unless the file ends first. */
  async peek(count: number): Promise<Buffer> {
    const parts = this.buffered.length > 0 ? [this.buffered] : []
    let length = this.buffered.length
    while (length < count) {
      const next = await this.chunks.next()
      if (next.done) break
      parts.push(next.value)
      length += next.value.length
    }
    this.buffered = parts.length === 1 ? parts[0] : Buffer.concat(parts, length)
    return this.buffered
  }

  /** Moves past bytes that `peek` has shown, and returns them. */
  advance(count: number): Buffer {
    const taken = this.buffered.subarray(0, count)
    this.buffered = this.buffered.subarray(count)
    this.offset += taken.length
    return taken
  }

  /** The next `count` bytes, or fewer where the file ends. */
  async take(count: number): Promise<Buffer> {
    await this.peek(count)
    return this.advance(count)
  }

  /** Moves on to an offset, or to the end of the file, without holding what lies between. */
  async skipTo(offset: number): Promise<void> {
    while (this.offset < offset && (await this.peek(1)).length > 0) this.advance(offset - this.offset)
  }

  async close(): Promise<void> {
    await this.chunks.return(undefined)
  }
}
