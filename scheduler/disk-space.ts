// How workers and the master speak of disk space.

export function inMegabytes(bytes: number): string {
  const megabytes = bytes / 2 ** 20
  return `${megabytes.toFixed(megabytes < 10 ? 1 : 0)} MiB`
}
