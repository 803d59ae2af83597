const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB']

export function formatBytes(bytes: number): string {
  const amountIn = (power: number): string => (bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)
  // The unit is chosen after rounding, or a byte short of 1 MiB would read "1024.0 KiB".
  const power = BYTE_UNITS.findIndex((_, at) => Number(amountIn(at)) < 1024 || at === BYTE_UNITS.length - 1)
  return `${amountIn(power)} ${BYTE_UNITS[power]}`
}

export function formatDuration(ms: number): string {
  // Two machines' clocks may disagree.
  const seconds = Math.round(Math.max(ms, 0) / 100) / 10
  const minutes = Math.floor(seconds / 60)
  const hours = Math.floor(minutes / 60)
  if (minutes === 0) return `${seconds.toFixed(1)} s`
  if (hours === 0) return `${minutes} min ${Math.floor(seconds % 60)} s`
  return hours < 48 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} days`
}
