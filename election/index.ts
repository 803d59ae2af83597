export { Cluster, type ClusterOptions } from './cluster.ts'
export type { Effect, Event } from './events.ts'
export { isLive } from './membership/view.ts'
export type { Message, Rumour } from './messages.ts'
export { Participant } from './participant.ts'
export type {
  Home,
  Logger,
  Master,
  Member,
  MemberState,
  Profile,
  StateMachine,
  Takeover,
  Transport,
} from './types.ts'
