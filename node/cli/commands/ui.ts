import { once } from 'node:events'
import { mkdir, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import open from 'open'
import pTimeout from 'p-timeout'
import { reach } from '../../client/connect.ts'
import type { Gateway } from '../../client/gateway.ts'
import { homeDir, loadKey, PRIVATE_FOLDER, runningPeers } from '../../home/index.ts'
import { forwarding } from '../../peer/forwarding.ts'
import { tokenOf } from '../../ui/http/guard.ts'
import { StatusServer } from '../../ui/http/server.ts'
import type { ViewService } from '../../ui/views.ts'
import { interruptible } from '../exit.ts'
import { note, printResult } from '../terminal.ts'
import type { ClusterFlags } from './flags.ts'

/** The page asks again by itself, and should hear at once that there is no master. */
const PATIENCE = { unreachableMs: 1000, masterlessMs: 0 }
/** Less than the page waits, so that it does not blame the relay for a frozen peer. */
const PEER_ANSWER_MS = 4000

interface UiFlags extends ClusterFlags {
  http?: string
  open: boolean
}

export async function ui(flags: UiFlags): Promise<void> {
  const { gateway, disconnect } = await reach({ peers: flags.peer })
  const token = tokenOf(loadKey({ create: false }))
  const views = viewsThrough(gateway)

  async function show(address: string): Promise<void> {
    const url = `http://${address.replace(/^(0\.0\.0\.0|\[::\]):/, '127.0.0.1:')}/?token=${token}`
    printResult({ url, token }, flags, () => url)
    if (flags.open && process.stdout.isTTY)
      await openInBrowser(url).catch(() => note('Open that in a browser.'))
  }

  try {
    const nearby = flags.http === undefined && (await nearbyPage(views))
    if (nearby) return await show(nearby)
    const server = await StatusServer.listen(flags.http ?? '127.0.0.1:0', token)
    server.views = relayed(views)
    await interruptible(async (signal) => {
      note('Serving the page from here, through any live peer, until Ctrl-C')
      await Promise.all([show(server.address), once(signal, 'abort')])
    })
    server.close()
  } finally {
    await disconnect()
  }
}

/** Every user of a machine can read a browser's arguments. So the token goes in a private file, which leads to the page. */
async function openInBrowser(url: string): Promise<void> {
  const path = join(homeDir(), 'status-page.html')
  await mkdir(homeDir(), PRIVATE_FOLDER)
  await writeFile(path, `<!doctype html><meta http-equiv="refresh" content="0; url=${url}">\n`, {
    mode: 0o600,
  })
  await open(path)
}

function viewsThrough(gateway: Gateway): ViewService {
  return forwarding<ViewService>({ overview: 0, job: 0, jobs: 0, files: 0, logs: 0 }, (call) =>
    gateway.call(({ views }) => call(views), { patience: PATIENCE }),
  )
}

/** A call that is given up on here still runs, so the gateway finds its peer silent and turns to another. */
function relayed(views: ViewService): ViewService {
  const message = 'The peer that this relay asks does not answer. The relay will turn to another.'
  const prompt = forwarding<ViewService>(views, (call) =>
    pTimeout(call(views), { milliseconds: PEER_ANSWER_MS, message }),
  )
  return {
    ...prompt,
    overview: async (request) => ({ ...(await prompt.overview(request)), isRelayed: true }),
  }
}

/** Where a peer of this home serves the page. The master is the last choice: it is the one that people kill. */
async function nearbyPage(views: ViewService): Promise<string | undefined> {
  const [{ peers }, running] = await Promise.all([views.overview({}), runningPeers()])
  const nearby = peers.filter(
    (peer) => peer.vitals && running.some(({ pid, address }) => pid === peer.pid && address === peer.address),
  )
  return (nearby.findLast(({ role }) => role !== 'master') ?? nearby[0])?.vitals?.http
}
