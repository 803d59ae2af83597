import type { Host } from './host.ts'
import type { Process, Program } from './process.ts'

/** What runs on top of the election in a simulation. There is one for each world. */
export interface Application {
  /** Called at each start of a process, before its `participant` exists. */
  start(process: Process): Program
  /** One step of the workload. Called often while faults are injected, and never afterwards. */
  work(): void
  /** Whether the calm phase may end, as far as the application goes. */
  isSettled(): boolean
  /** Called after every step. Throws when an invariant is broken. */
  check?(): void
  /** The host has lost its folder. */
  wipe?(host: Host): void
}
