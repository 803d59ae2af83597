// What the scheduler and the node use. The engine itself is loaded only by task processes, and by
// inline-runner.ts.

export { bundleJob } from './bundle.ts'
export { sourceFilesOf } from './bundle-format.ts'
export { isDiskFull } from './engine/faults.ts'
export { type Position, renamed, stepFolder } from './engine/output/names.ts'
export { TIME_PARAM } from './engine/params.ts'
export { decoderNameOf } from './formats/compression/codecs.ts'
export { MAX_RECORD_BYTES } from './formats/errors.ts'
export { BUILT_IN_COUNTER_PREFIX, MAX_COUNTERS, MAX_MEMORY_BYTES, MAX_REDUCERS } from './limits.ts'
export * from './plan.ts'
export { TaskPool } from './process/pool.ts'
export { defaultSlots } from './process/resources.ts'
export { Mac } from './reuse/mac.ts'
export { type Query, toQueryBundle } from './sql/query.ts'
export { fromArgument, toValue } from './sql/values.ts'
export * from './task.ts'
