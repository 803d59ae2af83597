import { once } from 'node:events'
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http'
import { type AddressInfo, createServer as createListener, type Socket } from 'node:net'
import { messageOf } from '../../../storage/index.ts'
import { codeOf, MrpeerError } from '../../errors.ts'
import { formatAddress, parseAddress } from '../../net/address.ts'
import type { ViewService } from '../views.ts'
import { bearsToken, isFromAnotherSite, namesFixedHost } from './guard.ts'
import { firstRequestOf, MOST_HEAD_BYTES } from './one-request.ts'
import { plain, type Reply, route } from './routes.ts'

const MOST_CONNECTIONS = 128
const MOST_REQUESTS_AT_ONCE = 16
const SILENCE_MS = 30_000

const STATUS_OF_CODE: Record<string, number> = { USAGE: 400, NOT_FOUND: 404 }
const HEADERS = {
  connection: 'close',
  'content-type': 'text/plain; charset=utf-8',
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cross-origin-resource-policy': 'same-origin',
}

/**
 * The read-only HTTP server of a peer, or of `mrpeer ui`. It shares a thread with the lease's heartbeats, so
 * the number of connections and requests is bounded.
 */
export class StatusServer {
  /** Until it is set, the server says that it is starting. */
  views?: ViewService
  /** For /readyz, which anyone may read. It gives nothing once the peer is ready. */
  whyNotReady: () => Promise<string | undefined> = async () => 'This is not a peer.'
  /** Where it listens, with the port that it got. */
  address = ''
  private readonly listener = createListener((socket) => this.admit(socket))
  private readonly http = createServer({ maxHeaderSize: MOST_HEAD_BYTES })
  /** Oldest first. */
  private readonly sockets = new Set<Socket>()
  private answering = 0
  private isOnLoopback = true

  private constructor(private readonly token: string) {
    this.http.on('request', (request, response) => this.respond(request, response))
    // A failed accept, as when the process is out of file descriptors, must not end the peer.
    this.listener.on('error', () => {})
  }

  static async listen(address: string, token: string): Promise<StatusServer> {
    const self = new StatusServer(token)
    try {
      await once(self.listener.listen(parseAddress(address)), 'listening')
    } catch (error) {
      const cause = codeOf(error) === 'EADDRINUSE' ? 'it is in use' : messageOf(error)
      throw new MrpeerError('USAGE', `Cannot serve HTTP on ${address}: ${cause}. Name another with --http.`)
    }
    const { address: host, port } = self.listener.address() as AddressInfo
    self.address = formatAddress({ host, port })
    self.isOnLoopback = /^(127\.|\[::1\])/.test(self.address)
    return self
  }

  close(): void {
    this.listener.close()
    for (const socket of this.sockets) socket.destroy()
  }

  /** At the limit the oldest connection is closed. Otherwise idle connections could keep out a health check. */
  private admit(socket: Socket): void {
    this.http.emit('connection', firstRequestOf(socket))
    socket.setTimeout(SILENCE_MS, () => socket.destroy())
    this.sockets.add(socket.on('close', () => this.sockets.delete(socket)))
    if (this.sockets.size <= MOST_CONNECTIONS) return
    const [oldest] = this.sockets
    this.sockets.delete(oldest.destroy())
  }

  private async respond(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { status, headers, body } = await this.answer(request)
    response.writeHead(status, { ...HEADERS, ...headers }).end(body)
  }

  private async answer(request: IncomingMessage): Promise<Reply> {
    const { method, headers, url: target = '' } = request
    if (method !== 'GET' && method !== 'HEAD') return plain(405, 'HTTP is read-only.', { allow: 'GET, HEAD' })
    if (Number(headers['content-length']) > 0 || headers['transfer-encoding'])
      return plain(413, 'Send no body.')
    if (!target.startsWith('/')) return plain(400, 'Ask for a path.')
    if (this.isOnLoopback && !namesFixedHost(headers))
      return plain(403, 'Ask for localhost or an IP address.')
    if (isFromAnotherSite(headers)) return plain(403, "Other sites' pages may not read this one.")
    if (!this.views) return plain(503, 'The peer is starting.')

    const url = new URL(`http://peer${target}`)
    if (url.pathname === '/healthz') return plain(200, 'ok')
    if (url.pathname === '/readyz') {
      const why = await this.whyNotReady()
      return why === undefined ? plain(200, 'ok') : plain(503, why)
    }
    if (!bearsToken(headers, url, this.token)) {
      return plain(401, 'This needs the token. "mrpeer ui" prints an address that has it.', {
        'www-authenticate': 'Bearer',
      })
    }
    return this.serve(url, this.views)
  }

  private async serve(url: URL, views: ViewService): Promise<Reply> {
    if (this.answering >= MOST_REQUESTS_AT_ONCE)
      return plain(429, 'Too many requests.', { 'retry-after': '1' })
    this.answering++
    try {
      return await route(url, views)
    } catch (error) {
      return plain(STATUS_OF_CODE[codeOf(error) ?? ''] ?? 503, messageOf(error))
    } finally {
      this.answering--
    }
  }
}
