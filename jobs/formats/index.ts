// What the engine uses of the formats. Jobs use spec.ts.

export { checkInput, checkOutput } from './check.ts'
export type { ByteSink, FormatContext, InputAccess, PairWriter, RecordBatch } from './contract.ts'
export { checkText } from './csv/write.ts'
export { InputError } from './errors.ts'
export { readsFiles } from './file-formats.ts'
export { toJson } from './json.ts'
export { planSplits } from './plan.ts'
export { readSplit } from './read.ts'
export { TO_CHANGE_SCHEMA } from './table/adopt.ts'
export { checkHasColumns, checkPartitionBy, Folders } from './table/partitions.ts'
export {
  adoptedTable,
  declaredTable,
  defaultReducers,
  type Layout,
  type OpenWriter,
  parquetOptionsOf,
  surveyFor,
  writersFor,
} from './write.ts'
