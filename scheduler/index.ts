export { megabytesIn } from './disk-space.ts'
export { type DismissalCommand, type Dismissals, dismissalOf } from './dismissals.ts'
export { checkVacant } from './files/folder-sink.ts'
export type { Paths } from './files/input.ts'
export { isInPlace, type OutputTarget } from './files/sink.ts'
export {
  type FolderFile,
  forTask,
  foundBy,
  inFolder,
  inStore,
  listFolderFiles,
  type ProgramFile,
  type StoreFile,
} from './files/source.ts'
export { LogClock } from './history/clock.ts'
export type { ClusterEvent, Departure } from './history/events.ts'
export type { PeerLabel, TimelineBar } from './history/span.ts'
export type { Story } from './history/timeline.ts'
export { LocalCluster } from './local.ts'
export { MasterDriver } from './master/driver.ts'
export type { Fleet } from './master/ports.ts'
export {
  type JobRecord,
  type JobService,
  jobService,
  refuseUnknownJob,
  type Submission,
  type WatchedJob,
} from './master/service.ts'
export { type LinkSpeed, type Orders, type Report, troubleIn } from './protocol.ts'
export { KeptResults } from './reuse/kept-results.ts'
export { keyOf } from './reuse/keys.ts'
export { checkCron } from './standing/cron.ts'
export { mayOverwrite, type RunSpec } from './standing/runs.ts'
export { isOneVersion, isOwnOutput, placesRead, pollMs } from './standing/watched.ts'
export { type Command, ReplicatedState } from './state.ts'
export { publicInputs } from './table/arguments.ts'
export type { Effects } from './table/commands.ts'
export { type JobFilter, type JobState, selectJobs } from './table/job-filter.ts'
export { taskNameOfAttempt } from './table/names.ts'
export type { Skew } from './table/skew.ts'
export { isJobId, type Run } from './table/spec.ts'
export type { StepSummary, StepsSummary } from './table/step-summary.ts'
export { isOver, type JobSummary } from './table/summary.ts'
export { taskFilter } from './table/task-filter.ts'
export { type AttemptLog, AttemptLogs } from './worker/attempt-logs.ts'
export { Depositor, type DepositService } from './worker/depositor.ts'
export { WorkerDriver } from './worker/driver.ts'
export { dropAttemptFolders } from './worker/job-folder.ts'
