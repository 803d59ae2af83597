import type { StoreGateway } from '../services.ts'

/** Runs a call against the current gateway, and may run it again against another if that one dies. */
export type GatewayCall = <T>(run: (gateway: StoreGateway) => Promise<T>, signal?: AbortSignal) => Promise<T>
