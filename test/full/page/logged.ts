// The master shows an attempt at once, but logs it up to a second later. The next master knows only what was logged.

import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { until } from '../../support/sandbox.ts'

/** Waits until every live peer, each of which must be a voter, has the attempts of these ids in its log. */
export function untilLogged(box, attempts) {
  const hasAll = ({ dir }) => {
    const log = readFileSync(join(dir, 'election.log'))
    return attempts.every((attempt) => log.includes(attempt))
  }
  return until('the log to have the attempts', () => box.livePeers.every(hasAll))
}
