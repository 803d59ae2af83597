// Who may read. There are no cookies, so a browser never sends the token on another site's behalf.

import { createHash, createHmac, timingSafeEqual } from 'node:crypto'
import type { IncomingHttpHeaders } from 'node:http'

/** Names that no one can point elsewhere: IP addresses, and localhost. */
const FIXED_HOST = /^(localhost|\d+\.\d+\.\d+\.\d+|\[[\da-f:.]+\])(:\d+)?$/i

/** The same on every peer. The key cannot be worked out from it. */
export function tokenOf(key: Uint8Array): string {
  return createHmac('sha256', key).update('mrpeer http token 1').digest('hex').slice(0, 32)
}

export function bearsToken({ authorization }: IncomingHttpHeaders, url: URL, token: string): boolean {
  const digest = (text: string): Buffer => createHash('sha256').update(text).digest()
  const given = /^Bearer (.+)$/i.exec(authorization ?? '')?.[1] ?? url.searchParams.get('token') ?? ''
  return timingSafeEqual(digest(given), digest(token))
}

/** A site that points its own name at this machine (DNS rebinding) still sends that name. */
export function namesFixedHost({ host = '' }: IncomingHttpHeaders): boolean {
  return FIXED_HOST.test(host)
}

/** Another site may link to the page, which tells that site nothing, and no more. */
export function isFromAnotherSite(headers: IncomingHttpHeaders): boolean {
  const { origin, host, 'sec-fetch-site': site = 'none', 'sec-fetch-dest': destination } = headers
  if (origin !== undefined && origin.replace(/^https?:\/\//, '') !== host) return true
  return site !== 'none' && site !== 'same-origin' && destination !== 'document'
}
