import type { JobService } from '../../scheduler/index.ts'
import type { NamespaceService, StoreMasterService } from '../../storage/index.ts'

export type Forward<Service> = <Reply>(
  call: (service: Service, signal?: AbortSignal) => Promise<Reply>,
  signal?: AbortSignal,
) => Promise<Reply>

/** A service's methods as keys, so that the compiler sees one that is missing. */
export type Methods<Service> = Record<keyof Service, unknown>

export const JOB_METHODS: Methods<JobService> = {
  check: 0,
  uploaded: 0,
  submit: 0,
  job: 0,
  watch: 0,
  jobs: 0,
  cancel: 0,
  fetched: 0,
}

export const NAMESPACE_METHODS: Methods<NamespaceService> = {
  open: 0,
  renew: 0,
  abandon: 0,
  put: 0,
  remove: 0,
  move: 0,
  list: 0,
  files: 0,
}

export const STORE_MASTER_METHODS: Methods<StoreMasterService> = {
  ...NAMESPACE_METHODS,
  report: 0,
  locate: 0,
  stranded: 0,
}

type Method = (request: unknown, signal?: AbortSignal) => Promise<unknown>

/** A service whose every call goes through `forward`, which chooses where, and how often, to make it. */
export function forwarding<Service>(methods: Methods<Service>, forward: Forward<Service>): Service {
  const forwarded = Object.keys(methods).map((name): [string, Method] => [
    name,
    (request, signal) =>
      forward((service, own) => (service[name as keyof Service] as Method)(request, own), signal),
  ])
  return Object.fromEntries(forwarded) as Service
}
