import type { VNode } from 'preact'
import type { StepSummary, StepsSummary } from '../../../../scheduler/index.ts'
import { formatNumber } from '../format.ts'
import { Badge, Bar, Panel, Remark, Table } from '../parts.tsx'

export function Steps({ steps, totalSteps, returned }: StepsSummary): VNode {
  return (
    <Panel title="Steps">
      {steps.length === 0 ? (
        <Remark>The function has asked for none yet.</Remark>
      ) : (
        <Table kind="steps" heads={['Step', 'Does', 'State', 'Maps', 'Reduces']}>
          {steps.map(({ number, name, source, state, checkpoint, maps, reduces }) => (
            <tr key={number}>
              <td>{number}</td>
              <td>
                {name} <small title={source}>{source.slice(source.lastIndexOf('/') + 1)}</small>
              </td>
              <td>
                <Badge>{state}</Badge> {checkpoint && <small>checkpoint</small>}
              </td>
              <Tasks tone="map" {...maps} />
              <Tasks tone="reduce" {...reduces} />
            </tr>
          ))}
        </Table>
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

function Tasks({ tone, done, total, progress }: StepSummary['maps'] & { tone: string }): VNode {
  if (total === 0) return <td>–</td>
  return (
    <td>
      <Bar tone={tone} fraction={progress} />
      {formatNumber(done)} of {formatNumber(total)}
    </td>
  )
}
