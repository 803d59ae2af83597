import { render, type VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import type { Overview } from '../views.ts'
import { Alerts } from './alerts.tsx'
import { ClusterPage } from './cluster/page.tsx'
import { counted } from './format.ts'
import { JobPage } from './job/page.tsx'
import { Awaited } from './parts.tsx'
import { usePlace } from './place.ts'
import { isAwaited, isStale, type Polled, useAllPolls, usePoll } from './poll.ts'
import { keepScrollInHistory, useScrollRelease } from './scroll.ts'
import { StorePage } from './store.tsx'

const OVERVIEW_MS = 500

function App(): VNode {
  const place = usePlace()
  const polls = useAllPolls()
  const polled = usePoll('overview', {}, OVERVIEW_MS)
  const { value: overview, trouble } = polled
  const main = useRef<HTMLElement>(null)
  // The link that had the focus is gone with its view.
  useEffect(() => {
    if (document.activeElement === document.body && location.hash)
      main.current?.focus({ preventScroll: true })
  }, [place.get('job'), place.get('store')])
  useScrollRelease(() => ![...polls].some(isAwaited))

  const stale = [...polls].filter(isStale)
  const pulse = pulseOf(polled, stale.length > 0)
  const isCluster = !place.has('store') && !place.has('job')
  const warnings = pulse === 'live' && !isCluster ? (overview?.problems.length ?? 0) : 0
  return (
    <>
      <header class="top">
        <b class="brand">mrpeer</b>
        <nav>
          <a href="#cluster" aria-current={isCluster}>
            Cluster
          </a>
          <a href="#store=/" aria-current={place.has('store')}>
            Store
          </a>
        </nav>
        {warnings > 0 && (
          <a class="warnings" href="#cluster">
            {counted(warnings, 'warning')}
          </a>
        )}
        <span class="pulse" data-state={pulse} role="status">
          {pulse}
        </span>
      </header>
      <div class="alerts" role="alert">
        {overview && <Alerts overview={overview} trouble={trouble} stale={stale} />}
      </div>
      <main ref={main} tabIndex={-1} class={stale.length > 0 ? 'stale' : undefined}>
        {overview ? (
          <View place={place} overview={overview} isLive={pulse === 'live'} />
        ) : (
          <Awaited {...polled} />
        )}
      </main>
    </>
  )
}

function pulseOf({ value: overview, trouble }: Polled<Overview>, isAnyStale: boolean): string {
  if (trouble) return 'offline'
  if (!overview) return 'connecting'
  if (!overview.master) return 'no master'
  return isAnyStale ? 'out of date' : 'live'
}

function View({
  place,
  overview,
  isLive,
}: {
  place: URLSearchParams
  overview: Overview
  isLive: boolean
}): VNode {
  const [job, path] = [place.get('job'), place.get('store')]
  if (job !== null) return <JobPage key={job} id={job} />
  if (path !== null) return <StorePage key={path} path={path} isLive={isLive} />
  return <ClusterPage overview={overview} />
}

keepScrollInHistory()
render(<App />, document.getElementById('app') as HTMLElement)
