import type { VNode } from 'preact'
import { useMemo } from 'preact/hooks'
import type { JobSummary } from '../../../../scheduler/index.ts'
import { type Estimate, TimeLeft } from '../../../display/time-left.ts'
import type { JobView } from '../../views.ts'
import { counted, formatDuration, formatNumber } from '../format.ts'
import { Bar, Figure } from '../parts.tsx'

export function Progress({ job, nowMs }: JobView): VNode {
  const timeLeft = useMemo(() => new TimeLeft(), [])
  const left = useMemo(() => timeLeft.estimate(job, nowMs), [job])
  return (
    <div class="figures">
      <Phase label="Maps" tone="map" {...job.maps} />
      <Phase label="Reduces" tone="reduce" {...job.reduces} />
      <Figure
        label={job.endedAt ? 'Took' : 'Time'}
        value={formatDuration((job.endedAt ?? nowMs) - job.submittedAt)}
      >
        {job.endedAt ? 'from submission' : describeLeft(job, left)}
      </Figure>
      <Figure label="Backup tasks" value={formatNumber(job.backups.started)}>
        {job.backups.started > 0 ? `${formatNumber(job.backups.won)} finished first` : 'copies of slow tasks'}
      </Figure>
    </div>
  )
}

function Phase(phase: JobSummary['maps'] & { label: string; tone: string }): VNode {
  const { label, tone, done, total, running, attempts, progress } = phase
  return (
    <Figure label={label} value={total > 0 ? `${formatNumber(done)} of ${formatNumber(total)}` : '–'}>
      <Bar tone={tone} fraction={total && progress} />
      {running > 0 && `${formatNumber(running)} running, `}
      {counted(attempts, 'attempt')}
    </Figure>
  )
}

function describeLeft({ pipeline }: JobSummary, left: Estimate | undefined): string {
  if (pipeline) return `${counted(pipeline.totalSteps, 'step')} so far`
  return left ? `about ${formatDuration(left.ms)} of ${left.phase} left` : 'the time left is not known'
}
