export { Network, type NetworkOptions } from './network.ts'
