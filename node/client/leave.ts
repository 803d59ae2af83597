// A peer that runs retires itself, since it must move its data first. A guest, or one that is down, is dismissed by the master.

import { setTimeout as sleep } from 'node:timers/promises'
import { codeOf, MrpeerError } from '../errors.ts'
import type { Gateway } from './gateway.ts'
import type { PeerReport } from './types.ts'

/** About twice as long as the cluster takes to give up on a silent peer. */
const VERDICT_POLLS = 60
const POLL_MS = 250
const DATA_IS_MISSING =
  'Some stored data has no live copy, and this peer may hold one; mrpeer fs check names the files. ' +
  'If its folder still exists, a peer that is started on it brings them back.'

export interface LeaveResult {
  warning?: string
}

export function isUp({ state }: PeerReport): boolean {
  return state === 'alive' || state === 'suspect'
}

export async function leave(name: string, gateway: Gateway): Promise<LeaveResult> {
  const named = (await peersOf(gateway)).filter(({ id, address }) => id === name || address === name)
  if (named.length === 0)
    throw new MrpeerError('NOT_FOUND', `No peer has the id or address ${name}; see mrpeer status`)
  const running = named.find((peer) => isUp(peer) && peer.role !== 'guest')
  if (running && (await retire(running, gateway))) return {}
  const answers = await Promise.all(named.map(({ id }) => gateway.call(({ peer }) => peer.dismiss({ id }))))
  return answers.some(({ isDataMissing }) => isDataMissing) ? { warning: DATA_IS_MISSING } : {}
}

/** False if the peer had died, and the cluster had yet to notice. */
async function retire({ id, address }: PeerReport, gateway: Gateway): Promise<boolean> {
  try {
    await gateway.at(address).peer.leave({ id })
    return true
  } catch (error) {
    if (codeOf(error) !== 'UNREACHABLE') throw error
    for (let polls = 0; polls < VERDICT_POLLS; polls++) {
      await sleep(POLL_MS)
      if (!(await peersOf(gateway)).some((peer) => peer.id === id && isUp(peer))) return false
    }
    throw error
  }
}

async function peersOf(gateway: Gateway): Promise<PeerReport[]> {
  return (await gateway.call(({ peer }) => peer.status({}))).peers
}
