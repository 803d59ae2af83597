/** The clock's resolution. A shorter tick wakes an idle peer more often. */
export const TICK_MS = 50

/** How often the master renews the lease. This is most of what an idle voter costs. */
export const HEARTBEAT_MS = 600
/** How long a standby keeps its promise. Shorter replaces a frozen master sooner, and a busy one too. */
export const LEASE_MS = 2000
/** The gap between standbys' campaigns. It should exceed a round trip, or they split the vote. */
export const STAGGER_MS = 100
/** The longest wait between campaigns. Longer makes a peer without a majority cheaper, and slower to recover. */
export const MAX_RETRY_MS = 1000

/** Each peer probes one other this often, whatever the size of the cluster. */
export const PROBE_INTERVAL_MS = 2000
/** The same while it knows of no master, since each answer brings the latest notice. */
export const SEARCH_INTERVAL_MS = 400
/** How long a probe waits for its answer, and then as long again for an answer through others. */
export const PROBE_TIMEOUT_MS = 500
/** How long a silent peer has to refute. Shorter reruns its tasks sooner, but may declare a paused peer dead. */
export const SUSPICION_MS = 5000
/** The same for a peer that cannot be dialled, which a pause does not explain. */
export const UNREACHABLE_SUSPICION_MS = 600

/** How long a peer waits for others that should be there: a founder, a voter, the answers to a survey. */
export const PATIENCE_MS = 3000

/**
 * Voters that stop within this time of each other stop together: none is removed meanwhile, in case the whole
 * cluster is stopping. Longer allows for more skew between machines, and makes every voter slower to stop.
 */
export const STOP_TOGETHER_MS = 1000

export interface Sizes {
  /** The most that one message carries of the log, so that a heartbeat never queues behind more. */
  messageBytes: number
  /** The log is compacted once it outgrows both this and its snapshot. */
  compactionBytes: number
}

export const SIZES: Sizes = { messageBytes: 512 * 1024, compactionBytes: 4 * 1024 * 1024 }

/** Proposals are refused while this much awaits a majority. */
export const MAX_UNCOMMITTED_BYTES = 256 * 1024 * 1024
