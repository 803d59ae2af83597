import type { Clock } from './clock.ts'
import type { ElectionError } from './errors.ts'
import type { Effect } from './events.ts'
import type { Persister } from './log/persister.ts'
import type { View } from './membership/view.ts'
import type { Body, News } from './messages.ts'
import type { Random } from './random.ts'
import type { Sizes } from './settings.ts'
import type { LogLevel } from './types.ts'

/** What the parts of one peer share, and their only way to act on the world. */
export interface Context<Result = never> {
  readonly id: string
  readonly clock: Clock
  readonly random: Random
  readonly persister: Persister
  readonly view: View
  readonly sizes: Sizes
  checkRoom?(bytes: number): ElectionError | undefined
  /** Dropped if the member is not in the view. */
  send(id: string, body: Body): void
  sendTo(address: string, body: Body): void
  gossip(news: News): void
  log(level: LogLevel, text: string): void
  emit: (effect: Effect<Result>) => void
}
