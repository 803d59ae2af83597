export { type ListedFile, type Location, listFiles, parseLocation } from './external/index.ts'
export {
  BLOCK_BYTES,
  type Extent,
  MAX_FILES,
  type NamedFiles,
  type Segment,
  type StoredFile,
} from './files.ts'
export type { NamespaceCommand } from './namespace/commands.ts'
export { type CommandResult, type Entry, Namespace, type NamespaceSnapshot } from './namespace/namespace.ts'
export type { ResolvedFile } from './namespace/resolve.ts'
export { type Refusal, type Result, unwrap } from './namespace/result.ts'
export type {
  BlockService,
  ListEntry,
  Member,
  ShuffleHost,
  ShuffleService,
  StoreGateway,
  StoreHost,
  StoreMasterHost,
  StoreMasterService,
} from './services.ts'
