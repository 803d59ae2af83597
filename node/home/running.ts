import { existsSync, readdirSync, readFileSync } from 'node:fs'
import { mkdir, rename, rm, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { isBeaconOpen } from './beacon.ts'
import { homeDir, PRIVATE_FOLDER } from './home.ts'

const VERSION = 1

export interface RunningPeer {
  address: string
  pid: number
  dir: string
  /** A guest's. The cluster knows it by this, and not by its address here. */
  guestId?: string
  /** Its --log-file. */
  logFile?: string
}

interface PeerRecord extends RunningPeer {
  version: number
  beacon: string
}

/** Records a peer in the home. The record counts for as long as `beacon` is open. */
export async function recordPeer(peer: RunningPeer, beacon: string): Promise<void> {
  const path = recordPath(beacon)
  const record: PeerRecord = { version: VERSION, ...peer, beacon }
  await mkdir(recordsDir(), PRIVATE_FOLDER)
  try {
    await writeFile(`${path}.draft`, JSON.stringify(record))
    await rename(`${path}.draft`, path)
  } finally {
    await rm(`${path}.draft`, { force: true })
  }
}

export function forgetPeer(beacon: string): Promise<void> {
  return rm(recordPath(beacon), { force: true })
}

/** The peers of this home that run at this moment, frozen ones too. Records of dead ones are cleared. */
export async function runningPeers(): Promise<RunningPeer[]> {
  const running: RunningPeer[] = []
  for (const { version: _, beacon, ...peer } of readRecords()) {
    if (await isBeaconOpen(beacon)) running.push(peer)
    else await forgetPeer(beacon)
  }
  return running.sort((a, b) => a.dir.localeCompare(b.dir, 'en', { numeric: true }))
}

/**
 * Addresses worth dialling. Their peers may have died since. Guests count only where there is no member, since they may
 * serve another cluster than the home's own.
 */
export function recordedAddresses(): string[] {
  const records = readRecords()
  const members = records.filter(({ guestId }) => guestId === undefined)
  return [...new Set((members.length > 0 ? members : records).map(({ address }) => address))].sort()
}

function recordsDir(): string {
  return join(homeDir(), 'running')
}

function recordPath(beacon: string): string {
  return join(recordsDir(), `${basename(beacon)}.json`)
}

function readRecords(): PeerRecord[] {
  const names = existsSync(recordsDir()) ? readdirSync(recordsDir()) : []
  return names.filter((name) => name.endsWith('.json')).flatMap(readRecord)
}

function readRecord(name: string): PeerRecord[] {
  try {
    const record: PeerRecord = JSON.parse(readFileSync(join(recordsDir(), name), 'utf8'))
    return record.version === VERSION ? [record] : []
  } catch {
    // Its peer has just stopped, or a power cut tore it.
    return []
  }
}
