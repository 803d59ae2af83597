// What every screen must say: that it is out of date, that there is no master, or that data is lost.

import type { VNode } from 'preact'
import { useRef } from 'preact/hooks'
import type { Overview } from '../views.ts'
import { formatTime } from './format.ts'
import { Verbatim } from './names.tsx'
import { otherPages } from './other-pages.ts'
import { linkTo } from './place.ts'
import { type Polled, TOKEN, type Trouble } from './poll.ts'

const LINKS_OFFERED = 3

interface AlertsProps {
  overview: Overview
  /** Why the overview itself is out of date. */
  trouble?: Trouble
  /** The polls whose answers are on the screen, and out of date. */
  stale: Polled<unknown>[]
}

export function Alerts({ overview, trouble, stale }: AlertsProps): VNode {
  // Only a master knows where the others serve, and it may be gone before this page's peer is.
  const served = useRef(new Map<string, string>()).current
  for (const { id, vitals } of overview.peers) if (vitals) served.set(id, vitals.http)

  const failing = stale.filter((poll) => poll.trouble)
  const cause = trouble
    ? explain(trouble, overview)
    : overview.master
      ? failing[0]?.trouble?.message
      : overview.problems.join(' ')
  const sinceMs = Math.min(...failing.map(({ atMs = Date.now() }) => atMs))
  return (
    <>
      {cause && (
        <p class="alert bad">
          <b>
            <Verbatim>{cause}</Verbatim>
          </b>{' '}
          {failing.length > 0 && `What you see is from ${formatTime(sinceMs)}, and the page keeps asking. `}
          {trouble && <Elsewhere overview={overview} served={served} />}
        </p>
      )}
      {overview.hasLostData && (
        <p class="alert bad">
          <b>Some stored data has no live copy.</b> Jobs that need it wait. If a peer is down, restart it.{' '}
          <a href={linkTo({ store: '/' })}>Find the files</a>
        </p>
      )}
    </>
  )
}

function explain({ kind, message }: Trouble, { isRelayed }: Overview): string {
  const server = `The ${isRelayed ? 'relay' : 'peer'} that serves this page`
  if (kind === 'silent') return `${server} does not answer. It may be frozen, overloaded or cut off.`
  return kind === 'gone' ? `${server} is gone, or out of reach.` : message
}

function Elsewhere({ overview, served }: { overview: Overview; served: Map<string, string> }): VNode | null {
  const pages = otherPages(overview, served, location)
  if (pages.length === 0) return overview.isRelayed ? null : <>“mrpeer ui” finds another way in.</>
  return (
    <>
      Go on at{' '}
      {pages.slice(0, LINKS_OFFERED).map(({ host, address }) => (
        <a key={host} href={`http://${host}/?token=${TOKEN}${location.hash}`}>
          {address}
        </a>
      ))}
    </>
  )
}
