export { collectAtRest } from './gc.ts'
export type { CallerLine } from './inbox.ts'
export { Network, type NetworkOptions } from './network.ts'
