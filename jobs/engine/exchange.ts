/** The totals of a socket or of a TLS session. */
export interface Traffic {
  bytesRead: number
  bytesWritten: number
}

/** Tells a connection that awaits a reply from an idle one: it has written since it last read. */
export class Exchange {
  private atLastRead: Traffic = { bytesRead: 0, bytesWritten: 0 }

  constructor(private readonly stream: Traffic) {}

  /** Comes before each callback of the stream, and so before whatever that callback writes. */
  noteCallback(): void {
    const { bytesRead, bytesWritten } = this.stream
    if (this.hasUnseenReads) this.atLastRead = { bytesRead, bytesWritten }
  }

  /** True of the socket under a TLS session, which takes its reads. */
  get hasUnseenReads(): boolean {
    return this.stream.bytesRead !== this.atLastRead.bytesRead
  }

  /** It has read again, with no write since its last read. */
  get hasFurtherPiece(): boolean {
    return this.hasUnseenReads && this.stream.bytesWritten === this.atLastRead.bytesWritten
  }

  get awaitsReply(): boolean {
    return !this.hasUnseenReads && this.stream.bytesWritten > this.atLastRead.bytesWritten
  }
}
