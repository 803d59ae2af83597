import type { VNode } from 'preact'
import type { JobState } from '../../../../scheduler/index.ts'
import type { JobRow, Overview } from '../../views.ts'
import { counted, formatDuration, formatNumber, formatTime } from '../format.ts'
import { Pager, SearchBox } from '../lists.tsx'
import { Name, Verbatim } from '../names.tsx'
import { Awaited, Badge, Bar, Panel, Remark } from '../parts.tsx'
import { amendPlace, linkTo, usePlace } from '../place.ts'
import { usePoll } from '../poll.ts'

const LISTING_MS = 500

type Counts = Record<JobState, number>

export function Jobs({ jobs, nowMs }: Overview): VNode {
  const total = Object.values(jobs?.counts ?? {}).reduce((sum, count) => sum + count, 0)
  if (jobs && total > 0) return <Listing counts={jobs.counts} total={total} nowMs={nowMs} />
  return (
    <Panel title="Jobs">
      <Remark>
        {jobs
          ? 'None yet. Try: mrpeer submit wordcount books/ -o counts'
          : 'Only a master can tell of the jobs.'}
      </Remark>
    </Panel>
  )
}

function Listing({ counts, total, nowMs }: { counts: Counts; total: number; nowMs: number }): VNode {
  const place = usePlace()
  const [state, search] = [(place.get('state') ?? '') as JobState | '', place.get('search') ?? '']
  const polled = usePoll('jobs', { state, search, page: Number(place.get('page')) }, LISTING_MS)
  const { items = [], total: found = 0, offset = 0, page = 1 } = polled.value ?? {}
  const turnTo = (number: number): void => amendPlace({ page: number > 1 ? String(number) : undefined })
  const searchBox = (
    <SearchBox
      label="Name or id"
      value={search}
      onSearch={(text) => amendPlace({ search: text, page: undefined }, { replace: true })}
    />
  )
  return (
    <Panel title="Jobs" aside={searchBox}>
      <div class="controls job-controls">
        <span class="states">
          <StateButton state="" count={total} chosen={state} />
          {Object.entries(counts).map(
            ([each, count]) =>
              (count > 0 || each === state) && (
                <StateButton key={each} state={each} count={count} chosen={state} />
              ),
          )}
        </span>
        <Pager
          offset={offset}
          shown={items.length}
          total={found}
          onPrevious={() => turnTo(page - 1)}
          onNext={() => turnTo(page + 1)}
        />
      </div>
      {!polled.value && <Awaited {...polled} />}
      {polled.value && found === 0 && <Remark>No job that the cluster remembers matches that.</Remark>}
      <ul class="jobs">
        {items.map((job) => (
          <Row key={job.id} job={job} nowMs={nowMs} />
        ))}
      </ul>
    </Panel>
  )
}

function StateButton({ state, count, chosen }: { state: string; count: number; chosen: string }): VNode {
  return (
    <button
      type="button"
      aria-pressed={state === chosen}
      onClick={() => amendPlace({ state, page: undefined })}
    >
      {state || 'all'} <b class={state === 'failed' ? 'bad' : undefined}>{formatNumber(count)}</b>
    </button>
  )
}

function Row({ job, nowMs }: { job: JobRow; nowMs: number }): VNode {
  const { id, name, run, submittedAt, endedAt = nowMs, error, waitingFor } = job
  const phases = Object.entries({ map: job.maps, reduce: job.reduces })
  const trouble = waitingFor ? `It is waiting: ${waitingFor}` : error
  return (
    <li>
      <a href={linkTo({ job: id })}>
        <span class="name">
          <b>
            <Name>{name}</Name>
            {run && ` #${run.number}`}
          </b>
          <small>
            <code>{id}</code> · {formatTime(submittedAt)} · {formatDuration(endedAt - submittedAt)}
          </small>
        </span>
        {phases.map(([phase, { done, total, progress }]) => (
          <span key={phase} class="phase">
            <Bar tone={phase} fraction={total && progress} />
            <small>{total > 0 ? `${formatNumber(done)} of ${counted(total, phase)}` : `no ${phase}s`}</small>
          </span>
        ))}
        <Badge>{waitingFor ? 'blocked' : job.state}</Badge>
        {trouble && (
          <small class={`trouble ${waitingFor ? 'warn' : 'bad'}`}>
            <Verbatim>{trouble}</Verbatim>
          </small>
        )}
      </a>
    </li>
  )
}
