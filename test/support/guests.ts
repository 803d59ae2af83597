import { until } from './sandbox.ts'

/** Starts a guest in the sandbox, and does not wait for it. It is not among the sandbox's `peers`. */
export function spawnGuest(box, { slots = 1, args = ['--guest'], ...options } = {}) {
  return box.spawn(['start', '--slots', slots, ...args], options)
}

/** Resolves once the master has it. */
export async function startGuest(box, options) {
  const guest = spawnGuest(box, options)
  await until('a guest to reach the master', () => {
    if (!guest.isRunning) throw new Error(`A guest did not start:\n${guest.stderr}`)
    return (
      guest.stderr.includes('to be a guest, with') && guest.stderr.includes('Takes tasks from the master')
    )
  })
  guest.id = /Peer (\w+) asks to be a guest, with/.exec(guest.stderr)[1]
  return guest
}

/** Kills the oldest guest and starts another, every `everyMs`, until the returned function is called. That gives the killed. */
export function churn(guests, spawn, everyMs = 2000) {
  const killed = []
  const timer = setInterval(() => {
    killed.push(guests.shift())
    killed.at(-1).signal('SIGKILL')
    guests.push(spawn())
  }, everyMs)
  return () => {
    clearInterval(timer)
    return killed
  }
}
