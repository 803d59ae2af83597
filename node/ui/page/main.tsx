import { render, type VNode } from 'preact'
import { useEffect, useRef } from 'preact/hooks'
import type { Overview } from '../views.ts'
import { Alerts } from './alerts.tsx'
import { ClusterPage } from './cluster/page.tsx'
import { JobPage } from './job/page.tsx'
import { Awaited } from './parts.tsx'
import { usePlace } from './place.ts'
import { usePoll } from './poll.ts'
import { StorePage } from './store.tsx'

const OVERVIEW_MS = 500

function App(): VNode {
  const place = usePlace()
  const polled = usePoll('overview', {}, OVERVIEW_MS)
  const { value: overview, trouble } = polled
  const main = useRef<HTMLElement>(null)
  // The link that had the focus is gone with its view.
  useEffect(() => {
    if (document.activeElement === document.body && location.hash)
      main.current?.focus({ preventScroll: true })
    scrollTo(0, 0)
  }, [place.get('job'), place.get('store')])

  const pulse = trouble ? 'offline' : !overview ? 'connecting' : overview.master ? 'live' : 'no master'
  return (
    <>
      <header class="top">
        <b class="brand">mrpeer</b>
        <nav>
          <a href="#cluster" aria-current={!place.has('store') && !place.has('job')}>
            Cluster
          </a>
          <a href="#store=/" aria-current={place.has('store')}>
            Store
          </a>
        </nav>
        <span class="pulse" data-state={pulse} role="status">
          {pulse}
        </span>
      </header>
      <Alerts {...polled} />
      <main ref={main} tabIndex={-1} class={trouble && overview && 'stale'}>
        {overview ? <View place={place} overview={overview} /> : <Awaited {...polled} />}
      </main>
    </>
  )
}

function View({ place, overview }: { place: URLSearchParams; overview: Overview }): VNode {
  const [job, path] = [place.get('job'), place.get('store')]
  if (job !== null) return <JobPage key={job} id={job} overview={overview} />
  if (path !== null) return <StorePage key={path} path={path} />
  return <ClusterPage overview={overview} />
}

render(<App />, document.getElementById('app') as HTMLElement)
