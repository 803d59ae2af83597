// A guest: a peer that only computes. It has no part in membership, the log or the store, so its coming and going
// cannot change them.

import { randomBytes } from 'node:crypto'
import { hostname } from 'node:os'
import type { Logger } from 'pino'
import { defaultSlots } from '../../jobs/index.ts'
import { optimiseLessEagerly } from '../../jobs/process/compiler.ts'
import { messageOf } from '../../storage/index.ts'
import { claimFolder, loadKey, recordedAddresses } from '../home/index.ts'
import { collectAtRest, Network } from '../net/index.ts'
import { Links } from '../peer/links.ts'
import type { Life, PeerOptions, Undialable } from '../peer/lives.ts'
import { untilDialable } from '../peer/reachability.ts'
import { openWorkplace } from '../peer/workplace.ts'
import { listenForPeer } from '../ui/http/port.ts'
import { vitalsOf } from '../ui/source/at-peer.ts'
import type { Vitals } from '../ui/views.ts'
import { Attendance } from './attendance.ts'
import { Directory } from './directory.ts'
import { GUEST_NEWS, type GuestNews } from './protocol.ts'
import { peerServiceOfGuest, viewsOfGuest } from './services.ts'
import { startGuestWorker } from './worker.ts'

const VITALS_MS = 5000

/** With `undialable`, it was started as a member, and its life as a guest ends if it can be dialled after all. */
export async function startGuest(options: PeerOptions, log: Logger, undialable?: Undialable): Promise<Life> {
  const { slots = defaultSlots(), zone = '', join } = options
  const key = loadKey({ create: false })
  const folder = await claimFolder(undialable?.dir ?? options.dir, 'guests')
  const { results, scratchDir } = await openWorkplace(folder.dir)
  const onError = (error: unknown): void => log.error({ err: error }, messageOf(error))
  const listen = undialable?.bound ?? options.listen ?? '127.0.0.1:0'
  const network = await Network.start({ key, listen, onError, gossips: false })
  const http = await listenForPeer(options.http, { address: network.address, dir: folder.dir }, key)

  const id = randomBytes(6).toString('hex')
  const profile = { id, host: hostname(), zone, pid: process.pid, slots }
  const stopping = new AbortController()
  const { signal } = stopping
  const directory = new Directory(id)
  const links = new Links(network, directory)
  const discovery = options.discover
    ? new (await import('../client/discovery.ts')).ClientDiscovery(network, key)
    : undefined
  await discovery?.open()
  const announced = (): string[] => discovery?.addresses() ?? []
  const seeds = (): string[] =>
    join.length > 0 || discovery
      ? [...join, ...announced()]
      : recordedAddresses().filter((address) => address !== network.address)
  const attendance = new Attendance({ profile, network, directory, links, seeds, announced, log, signal })
  const stopWorker = startGuestWorker({ profile, directory, links, attendance, results, scratchDir, log })

  const vitals = (): Promise<Vitals> => vitalsOf(folder.dir, http.address)
  async function sendVitals(): Promise<void> {
    const news: GuestNews = { id, vitals: await vitals() }
    if (directory.master) links.send(directory.master.id, GUEST_NEWS, news)
  }
  attendance.on('link', () => sendVitals().catch(onError))
  const timer = setInterval(() => sendVitals().catch(onError), VITALS_MS)

  // Whoever gave an address to advertise meant the peer to be dialled.
  const mistakes = undialable && options.advertise !== undefined ? [undialable.explanation] : []
  const parts = { directory, links, vitals, problems: () => [...mistakes, ...attendance.problems()] }
  http.whyNotReady = async () => {
    if (mistakes.length > 0) return 'This peer is meant to be a member, but the others cannot dial it.'
    return attendance.isInTouch ? undefined : 'This guest is not in touch with a master.'
  }
  http.views = viewsOfGuest(parts)
  network.serve('peer', peerServiceOfGuest(parts))
  network.serve('views', http.views)

  const ending = Promise.withResolvers<Awaited<Life['ended']>>()
  attendance.on('dismissed', () => ending.resolve(undefined))
  if (undialable)
    untilDialable(network, { id, address: undialable.address }, seeds, signal).then(
      () => ending.resolve({ as: 'member', dir: folder.dir, bound: network.address }),
      () => {},
    )
  const stopCollecting = collectAtRest(() => true)
  const ended = ending.promise.finally(async () => {
    stopping.abort()
    clearInterval(timer)
    stopCollecting()
    discovery?.stop()
    await stopWorker()
    http.close()
    await network.stop()
    await folder.release().catch(onError)
  })

  optimiseLessEagerly()
  await folder.announce(network.address, (message) => log.warn(message), {
    guestId: id,
    logFile: options.logFile,
  })
  if (undialable) log[mistakes.length > 0 ? 'warn' : 'info'](undialable.explanation)
  log.info(`Peer ${id} asks to be a guest, with ${slots} slots, in ${folder.dir}`)
  log.info(`Its status page is on ${http.address}`)
  return { ended, stop: async () => ending.resolve(undefined) }
}
