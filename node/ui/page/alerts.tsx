import type { VNode } from 'preact'
import type { Overview, PeerView } from '../views.ts'
import { formatTime } from './format.ts'
import { type Polled, servesPage, TOKEN } from './poll.ts'

const LINKS_OFFERED = 3

export function Alerts({ value: overview, trouble }: Polled<Overview>): VNode {
  return (
    <div class="alerts" role="alert">
      {overview && trouble && (
        <p class="alert bad">
          <b>{trouble.status ? trouble.message : whatIsGone(overview)}</b> What you see is from{' '}
          {formatTime(overview.nowMs)}, and the page keeps asking. <Elsewhere {...overview} />
        </p>
      )}
      {!trouble && overview?.master === null && <p class="alert bad">{overview.problems.join(' ')}</p>}
    </div>
  )
}

function whatIsGone({ peers, askedPeer }: Overview): string {
  const isDirect = servesPage(peers.find(({ id }) => id === askedPeer))
  return `The ${isDirect ? 'peer' : 'relay'} that serves this page is gone.`
}

function Elsewhere({ peers, askedPeer }: Overview): VNode {
  const asked = peers.find(({ id }) => id === askedPeer)
  const links = peers.flatMap((peer) => {
    const host = asked && peer !== asked && pageHost(peer, asked)
    return host ? [{ host, address: peer.address }] : []
  })
  if (links.length === 0) return <>“mrpeer ui” finds another way in.</>
  return (
    <>
      Go on at{' '}
      {links.slice(0, LINKS_OFFERED).map(({ host, address }) => (
        <a key={host} href={`http://${host}/?token=${TOKEN}${location.hash}`}>
          {address}
        </a>
      ))}
    </>
  )
}

/** Where this browser can expect to reach a peer's page, given that it reached the page of `asked`. */
function pageHost({ address, vitals }: PeerView, asked: PeerView): string | undefined {
  if (!vitals) return undefined
  const hostOf = (hostAndPort: string): string => hostAndPort.replace(/:\d+$/, '')
  if (!/^(127\.|\[::1\])/.test(vitals.http))
    return vitals.http.replace(/^(0\.0\.0\.0|\[::\])/, hostOf(address))
  const isSameMachine = location.host === asked.vitals?.http && hostOf(address) === hostOf(asked.address)
  return isSameMachine ? vitals.http : undefined
}
