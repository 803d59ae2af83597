import type { VNode } from 'preact'
import type { JobView } from '../../views.ts'
import { formatNumber } from '../format.ts'
import { Path } from '../names.tsx'
import { Panel, Remark } from '../parts.tsx'

const INPUTS_SHOWN = 10

export function Inputs({ job, inputs: { items, total } }: JobView): VNode {
  const shown = items.slice(0, INPUTS_SHOWN)
  return (
    <Panel title="Input">
      <ul class="inputs">
        {shown.map((input, at) => (
          <li key={at}>
            <Path>{input}</Path>
          </li>
        ))}
      </ul>
      <Remark>
        {total > shown.length &&
          `${formatNumber(total - shown.length)} of ${formatNumber(total)} not shown. `}
        Parameters may be secret, so only “mrpeer job {job.id}” shows them.
      </Remark>
    </Panel>
  )
}
