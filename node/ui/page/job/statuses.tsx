import type { VNode } from 'preact'
import type { JobSummary } from '../../../../scheduler/index.ts'
import { Verbatim } from '../names.tsx'
import { Panel, Table } from '../parts.tsx'

/** What running Streaming scripts say of themselves. */
export function Statuses({ statuses }: JobSummary): VNode | null {
  if (!statuses) return null
  return (
    <Panel title="Status">
      <Table kind="statuses" heads={['Task', 'Its script says']}>
        {statuses.map(({ task, text }, at) => (
          <tr key={at}>
            <td>{task}</td>
            <td>
              <Verbatim>{text}</Verbatim>
            </td>
          </tr>
        ))}
      </Table>
    </Panel>
  )
}
