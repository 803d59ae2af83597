import type { VNode } from 'preact'
import { useState } from 'preact/hooks'
import type { Story, TimelineBar } from '../../../../scheduler/index.ts'
import { taskNameOfAttempt } from '../../../../scheduler/table/names.ts'
import { counted, formatDuration, formatTime } from '../format.ts'
import { Verbatim } from '../names.tsx'
import { Panel, Remark } from '../parts.tsx'
import type { Period } from './axis.tsx'
import { Timeline } from './timeline.tsx'

const LEGEND = {
  plan: 'planning',
  map: 'map',
  reduce: 'reduce',
  backup: 'backup',
  rerun: 'rerun',
  'map undone': 'output lost',
  lost: 'lost',
  failed: 'failed',
  stopped: 'stopped',
}
const KINDS: Record<TimelineBar['kind'], string> = { first: '', backup: 'backup, ', rerun: 'rerun, ' }
const OUTCOMES: Record<TimelineBar['outcome'], string> = {
  running: 'running',
  done: 'done',
  failed: 'failed',
  lost: 'lost',
  undone: 'done, but its output was lost',
  stopped: 'stopped',
}

interface AttemptsProps {
  story: Story
  period: Period
  onTask(task: string): void
}

export function Attempts({ story, period, onTask }: AttemptsProps): VNode {
  const { spans, omitted, partialSinceMs } = story
  const [attempt, setAttempt] = useState<string>()
  const chosen = spans.find((span) => span.attempt === attempt)
  const legend = (
    <span class="legend">
      {Object.entries(LEGEND).map(([look, word]) => (
        <span key={look}>
          <i class={`span ${look}`} />
          {word}
        </span>
      ))}
    </span>
  )

  function choose(span: TimelineBar): void {
    setAttempt(span.attempt)
    onTask(span.count > 1 ? '' : taskNameOfAttempt(span.attempt))
  }

  return (
    <Panel title="Attempts" aside={legend}>
      <Timeline story={story} period={period} chosen={chosen} onChoose={choose} />
      {chosen && <Chosen span={chosen} />}
      <Remark>
        {!chosen && 'Choose an attempt, by a click or the arrow keys, for its story and its log. '}
        {spans.some(({ count }) => count > 1) && 'Attempts that are alike and close in time share a bar. '}
        {omitted > 0 && `There is no room for ${counted(omitted, 'attempt')}. `}
        {partialSinceMs !== undefined && `Nothing is known from before ${formatTime(partialSinceMs)}.`}
      </Remark>
    </Panel>
  )
}

function Chosen({ span }: { span: TimelineBar }): VNode {
  const { count, phase, kind, outcome, startMs, endMs, reason, address = span.peer } = span
  return (
    <div class="chosen" aria-live="polite">
      <b>{count > 1 ? counted(count, `${phase} attempt`) : taskNameOfAttempt(span.attempt)}</b> on {address}:{' '}
      {KINDS[kind]}
      {OUTCOMES[outcome]}, {formatDuration(endMs - startMs)} from {formatTime(startMs)}
      {reason && (
        <pre>
          <Verbatim>{reason}</Verbatim>
        </pre>
      )}
    </div>
  )
}
