export const MAX_SPLITS = 1_000_000
export const MAX_REDUCERS = 10_000
/** Offsets into a task's buffer are 31-bit integers, so more memory than this goes unused. */
export const MAX_MEMORY_BYTES = 2 ** 30
/** A key and its value together, encoded. */
export const MAX_PAIR_BYTES = 512 * 2 ** 20
/** Of the user's own, whose names do not start as the built-in ones do. */
export const MAX_COUNTERS = 1000
export const BUILT_IN_COUNTER_PREFIX = 'mrpeer.'
export const MAX_COUNTER_NAME_LENGTH = 200
/** Of all the packages that travel with one job. */
export const MAX_PACKAGE_BYTES = 2 ** 31
export const MAX_PACKAGE_FILES = 100_000
/** Of an attempt's stdout and stderr together. */
export const MAX_LOG_LENGTH = 256 * 1024
