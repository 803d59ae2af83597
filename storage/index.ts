export { type LocalFile, measureFiles } from './blocks/local-files.ts'
export { COPIES } from './blocks/placement.ts'
export { sync } from './bytes.ts'
export type { CheckReport } from './client/check.ts'
export { type CopyOptions, type PutResult, StoreClient } from './client/client.ts'
export type { Upload } from './client/upload.ts'
export { RecentMap } from './collections.ts'
export { mapConcurrently } from './concurrency.ts'
export { codeOf, ignoring, messageOf, onDisk } from './errors.ts'
export { type Location, listFiles, parseLocation, refuseExpandedTables } from './external/index.ts'
export { makeOwnFolder, ownName, removeOrphans } from './external/own-folders.ts'
export { swapPartitions } from './external/partition-swap.ts'
export { exists, makeFolders, Replacement, syncOutputFolder } from './external/replacement.ts'
export { splitGlob } from './external/selection.ts'
export { checkFoldersAreApart } from './external/spellings.ts'
export { newestFirst, outlastClockTick, type Stamped, stampAt, stampOf } from './external/stamps.ts'
export {
  checkReplaceable,
  mayReplace,
  type Overwriting,
  type Target,
  taken,
  unmarked,
} from './external/vacancy.ts'
export {
  BLOCK_BYTES,
  type Extent,
  extentAt,
  extentsOf,
  MAX_FILES,
  type NamedFiles,
  RECOVERED_FOLDER,
  type Segment,
  type StoredFile,
  SUCCESS_FILE,
} from './files.ts'
export type { NamespaceCommand } from './namespace/commands.ts'
export type { Page, PageQuery } from './namespace/name-index.ts'
export { type CommandResult, Namespace, type NamespaceSnapshot } from './namespace/namespace.ts'
export { accept, type Rejection, type Result, unwrap } from './namespace/result.ts'
export { isHiddenFile, isHiddenFolder, keptFiles, withAncestors } from './partitions.ts'
export { StoreMaster } from './repair/master.ts'
export { type FileToKeep, ReuseCache } from './reuse/cache.ts'
export { digestInto, hashOfFile } from './reuse/digest.ts'
export type { ObjectVersion, PendingObject } from './s3/address.ts'
export { asFolder } from './s3/address.ts'
export { S3Error } from './s3/errors.ts'
export { listObjects } from './s3/list.ts'
export { headObject, objectsIn, RANGE_BYTES, readRange } from './s3/objects.ts'
export { S3Output } from './s3/output.ts'
export { ObjectStager } from './s3/stager.ts'
export type {
  FolderEntry,
  GatewayCall,
  ListEntry,
  Member,
  NamespaceService,
  OutputStream,
  StoreGateway,
  StoreMasterService,
} from './services.ts'
export type { RegionFile } from './shuffle/outputs.ts'
export { Shuffle } from './shuffle/shuffle.ts'
export { StoreAccess } from './store/access.ts'
export { Store } from './store/store.ts'
