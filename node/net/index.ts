export { collectAtRest } from './gc.ts'
export { Network, type NetworkOptions } from './network.ts'
