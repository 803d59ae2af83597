// `mrpeer run`: the cluster's own master and worker, in one process, on a log that is only memory.

import type { TaskRunner } from '../jobs/index.ts'
import { Shuffle, unwrap } from '../storage/index.ts'
import type { Paths } from './files/input.ts'
import { MasterDriver } from './master/driver.ts'
import type { Fleet } from './master/ports.ts'
import { type JobService, jobService } from './master/service.ts'
import { look, type Sight } from './standing/watched.ts'
import { ReplicatedState } from './state.ts'
import { WorkerDriver } from './worker/driver.ts'
import type { Tools } from './worker/ports.ts'

const SELF = 'local'
const TERM = 1
const ERA = '0'

const ALONE: Fleet = {
  alive: () => [SELF],
  isGone: () => false,
  zoneOf: () => undefined,
  hostOf: () => undefined,
  nameOf: () => 'this machine',
  holders: () => [],
  isLost: () => false,
}

export interface LocalClusterOptions
  extends Pick<Tools, 'scratchDir' | 'results' | 'onLog' | 'onFailure' | 'warn'> {
  runner: TaskRunner
  slots: number
}

export class LocalCluster {
  readonly jobs: JobService
  private readonly master: MasterDriver
  private readonly worker: WorkerDriver
  private readonly state = new ReplicatedState()

  constructor(options: LocalClusterOptions) {
    this.master = new MasterDriver({
      id: SELF,
      term: TERM,
      era: ERA,
      state: this.state,
      fleet: ALONE,
      propose: async (command) => this.state.table.apply(command),
      confirm: async () => {},
      send: (_, orders) => this.worker.receive(orders),
      warn: options.warn,
    })
    this.jobs = jobService(this.master, this.state)
    this.worker = new WorkerDriver({
      ...options,
      id: { peer: SELF, run: SELF },
      store: { write: needsCluster, download: needsCluster, stage: needsCluster },
      shuffle: new Shuffle({ id: SELF, peer: needsCluster }),
      send: (_, report) => this.master.receive(report),
    })
    this.worker.follow({ cluster: SELF, master: SELF, term: TERM })
  }

  look(paths: Paths): Promise<Sight> {
    return look(paths, this.state.namespace)
  }

  /** Every job has an owner in the namespace, even one that stores nothing. */
  openOwner(request: string): string {
    return String(unwrap(this.state.namespace.apply({ type: 'open', request, era: ERA })))
  }

  async stop(): Promise<void> {
    this.master.stop()
    await this.worker.stop()
  }
}

function needsCluster(): never {
  throw new Error('a local run has no store and no other peers')
}
