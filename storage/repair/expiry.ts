/** A client renews its upload several times within this. */
export const UPLOAD_LIFETIME_MS = 60_000

/** Finds the uploads whose clients have fallen silent. Pure. A new master gives each a whole lifetime. */
export class UploadExpiry {
  private heardAtMs = new Map<string, number>()

  renew(owner: string, nowMs: number): void {
    this.heardAtMs.set(owner, nowMs)
  }

  /** Which of the open `uploads` to close. One that stays open comes up again a lifetime later. */
  expired(uploads: string[], nowMs: number): string[] {
    this.heardAtMs = new Map(uploads.map((owner) => [owner, this.heardAtMs.get(owner) ?? nowMs]))
    const expired = uploads.filter(
      (owner) => nowMs - (this.heardAtMs.get(owner) ?? nowMs) >= UPLOAD_LIFETIME_MS,
    )
    for (const owner of expired) this.renew(owner, nowMs)
    return expired
  }
}
