import type { VNode } from 'preact'
import { useLayoutEffect, useRef, useState } from 'preact/hooks'
import type { JobSummary, StepSummary, StepsSummary } from '../../../../scheduler/index.ts'
import { type OutlineRow, outlineOf, spanMs, stepMs } from '../../../display/outline.ts'
import { counted, formatStepTime } from '../format.ts'
import { Verbatim } from '../names.tsx'
import { Panel, Remark } from '../parts.tsx'
import { Edges, junctionsOf } from './edges.tsx'
import { Rounds } from './rounds.tsx'
import { Step } from './step.tsx'

/** Enough for each loop on the screen to stay at the round that was chosen. */
const CHOICES_KEPT = 50

export function Steps({
  job,
  pipeline,
  nowMs,
}: {
  job: JobSummary
  pipeline: StepsSummary
  nowMs: number
}): VNode {
  const { steps, totalSteps, returned } = pipeline
  return (
    <Panel title="Steps" aside={totalSteps > 0 && <small>{counted(totalSteps, 'step')}</small>}>
      {steps.length > 0 ? (
        <Graph steps={steps} nowMs={job.endedAt ?? nowMs} />
      ) : (
        <Remark>{job.endedAt ? 'It asked for none.' : 'It has asked for none yet.'}</Remark>
      )}
      {totalSteps > steps.length && (
        <Remark>The cluster no longer keeps its {counted(totalSteps - steps.length, 'other step')}.</Remark>
      )}
      {returned && (
        <details open>
          <summary>Returned</summary>
          <pre>
            <Verbatim>{returned}</Verbatim>
          </pre>
        </details>
      )}
    </Panel>
  )
}

function Graph({ steps, nowMs }: { steps: StepSummary[]; nowMs: number }): VNode {
  const [wanted, setWanted] = useState<number[]>([])
  const [visit, setVisit] = useState<{ number: number }>()
  const list = useRef<HTMLOListElement>(null)
  // Only now is the step drawn, if it was in a round that was folded.
  useLayoutEffect(
    () => list.current?.querySelector<HTMLElement>(`[data-step="${visit?.number}"]`)?.focus(),
    [visit],
  )

  const show = (number: number): void => setWanted([number, ...wanted].slice(0, CHOICES_KEPT))
  function goTo(number: number): void {
    show(number)
    setVisit({ number })
  }

  const rows = outlineOf(steps, nowMs, wanted)
  const junctions = junctionsOf(rows)
  const lanes = 1 + Math.max(...junctions.map(({ lane }) => lane))
  const longestMs = Math.max(1, ...steps.map((step) => stepMs(step, nowMs)))
  return (
    <ol class="steps" ref={list}>
      {rows.map((row, at) => (
        <li
          key={keyOf(row)}
          class={row.kind === 'step' ? `step ${row.step.state} ${row.isSlowest ? 'slowest' : ''}` : row.kind}
          data-step={row.kind === 'step' ? row.step.number : undefined}
          tabIndex={-1}
        >
          <Edges {...junctions[at]} lanes={lanes} isFolded={row.kind !== 'step'} />
          {Array.from({ length: row.depth + Number(row.kind !== 'step') }, (_, depth) => (
            <i key={depth} class="bracket" />
          ))}
          <div class="cells">
            {row.kind === 'step' && <Step {...row} nowMs={nowMs} longestMs={longestMs} onParent={goTo} />}
            {row.kind === 'loop' && <Rounds {...row} nowMs={nowMs} onStep={show} />}
            {row.kind === 'later' && (
              <p class="remark">
                {counted(row.rounds, 'later round')}, {formatStepTime(spanMs(row.steps, nowMs))}
              </p>
            )}
          </div>
        </li>
      ))}
    </ol>
  )
}

/** A loop keeps its key whichever round is shown, so that its slider keeps the focus. */
function keyOf(row: OutlineRow): string {
  const [{ number }] = row.kind === 'loop' ? row.loop.steps : row.steps
  return `${row.kind} ${row.depth} ${number}`
}
