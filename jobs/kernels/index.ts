// The loops that a map task spends its time in, in AssemblyScript, which the build compiles to WebAssembly.
// They allocate nothing: engine/shuffle/arena.ts owns the memory, and layout.ts says where things lie in it.

export { gather, gatheredEnd, warm } from './frame'
export { distribute, settleNext, sortByPrefix } from './sort'
export { growTable, lookUp, REPEATS, repeatsEnd, resetTable } from './table'
