// The loops that a map task spends its time in, in AssemblyScript, which the build compiles to WebAssembly.
// They allocate nothing: engine/shuffle/arena.ts owns the memory and says where things lie in it.

export { gather, gatheredEnd, warm } from './frame'
export { distribute, sort } from './sort'
export { growTable, lookUp, PLACES, resetTable } from './table'
