// Paths outside the store. This is its own entry so that `mrpeer run` need not load the rest of storage/.

export { type ListedFile, listFiles } from './list-files.ts'
export { refuseExpandedTables } from './local-tables.ts'
export { type Location, parseLocation } from './location.ts'
