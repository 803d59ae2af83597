import type { VNode } from 'preact'
import type { JobRow, Overview } from '../../views.ts'
import { counted, formatDuration, formatNumber, formatTime } from '../format.ts'
import { Badge, Bar, Remark } from '../parts.tsx'

export function Jobs({ jobs, nowMs }: Overview): VNode {
  if (!jobs) return <Remark>Only a master can tell of the jobs.</Remark>
  const total = Object.values(jobs.counts).reduce((sum, count) => sum + count)
  if (total === 0) return <Remark>None yet. Try: mrpeer submit wordcount books/ -o counts</Remark>
  return (
    <>
      <ul class="jobs">
        {jobs.latest.map((job) => (
          <Row key={job.id} job={job} nowMs={nowMs} />
        ))}
      </ul>
      {total > jobs.latest.length && (
        <Remark>“mrpeer jobs” lists {counted(total - jobs.latest.length, 'more job')}.</Remark>
      )}
    </>
  )
}

function Row({ job, nowMs }: { job: JobRow; nowMs: number }): VNode {
  const phases = Object.entries({ map: job.maps, reduce: job.reduces })
  return (
    <li>
      <a href={`#job=${job.id}`}>
        <span class="name">
          <b>{job.run ? `${job.name} #${job.run.number}` : job.name}</b>
          <small>
            {formatTime(job.submittedAt)} · {formatDuration((job.endedAt ?? nowMs) - job.submittedAt)}
          </small>
        </span>
        {phases.map(([phase, { done, total, progress }]) => (
          <span key={phase} class="phase">
            <Bar tone={phase} fraction={total && progress} />
            <small>{total > 0 ? `${formatNumber(done)} of ${counted(total, phase)}` : `no ${phase}s`}</small>
          </span>
        ))}
        <Badge>{job.state}</Badge>
      </a>
    </li>
  )
}
