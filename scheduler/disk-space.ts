// How workers and the master speak of a full disk.

/** Task processes and workers report a loss as text alone, in which the system's code is all that marks it. */
export function saysDiskFull(reason: string): boolean {
  return /\b(ENOSPC|EDQUOT)\b/.test(reason)
}

export function inMegabytes(bytes: number): string {
  const megabytes = bytes / 2 ** 20
  return `${megabytes.toFixed(megabytes < 10 ? 1 : 0)} MiB`
}
