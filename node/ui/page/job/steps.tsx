import type { VNode } from 'preact'
import type { StepSummary, StepsSummary } from '../../../../scheduler/index.ts'
import { formatNumber, formatStepTime } from '../format.ts'
import { Badge, Bar, Panel, Remark, Table } from '../parts.tsx'

const HEADS = [
  'Step',
  'Does',
  'State',
  'Maps',
  'Reduces',
  'Time',
  'Records in',
  'Records out',
  'Largest task',
]

export function Steps({ steps, totalSteps, returned, nowMs }: StepsSummary & { nowMs: number }): VNode {
  return (
    <Panel title="Steps">
      {steps.length === 0 ? (
        <Remark>The function has asked for none yet.</Remark>
      ) : (
        <div class="scrolls">
          <Table kind="steps" heads={HEADS}>
            {steps.map((step) => (
              <StepRow key={step.number} step={step} nowMs={nowMs} />
            ))}
          </Table>
        </div>
      )}
      {totalSteps > steps.length && (
        <Remark>{formatNumber(totalSteps - steps.length)} more are not shown.</Remark>
      )}
      {returned && (
        <details open>
          <summary>Returned</summary>
          <pre>{returned}</pre>
        </details>
      )}
    </Panel>
  )
}

function StepRow({ step, nowMs }: { step: StepSummary; nowMs: number }): VNode {
  const { number, name, source, state, checkpoint, maps, reduces } = step
  return (
    <tr>
      <td>{number}</td>
      <td>
        {name} <small title={source}>{source.slice(source.lastIndexOf('/') + 1)}</small>
      </td>
      <td>
        <Badge>{state}</Badge> {checkpoint && <small>checkpoint</small>}
      </td>
      <Tasks tone="map" {...maps} />
      <Tasks tone="reduce" {...reduces} />
      <td>{formatStepTime(step, nowMs) || '–'}</td>
      <Records count={step.recordsIn} />
      <Records count={step.recordsOut} />
      <Records count={step.largestTaskRecordsIn} />
    </tr>
  )
}

function Records({ count }: { count?: number }): VNode {
  return <td>{count === undefined ? '–' : formatNumber(count)}</td>
}

function Tasks({ tone, done, total, progress }: StepSummary['maps'] & { tone: string }): VNode {
  if (total === 0) return <td>–</td>
  return (
    <td>
      <Bar tone={tone} fraction={progress} />
      {formatNumber(done)} of {formatNumber(total)}
    </td>
  )
}
