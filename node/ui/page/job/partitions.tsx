import type { VNode } from 'preact'
import type { Skew, Story } from '../../../../scheduler/index.ts'
import { formatBytes, formatNumber, percent } from '../format.ts'
import { Panel, Remark } from '../parts.tsx'

export function PartitionSizes({
  partitions,
  total,
  skew,
  hasEnded,
}: {
  partitions: Story['partitions']
  total: number
  skew?: Skew
  hasEnded: boolean
}): VNode {
  if (!partitions) {
    const unknown = hasEnded
      ? 'No reduce task finished.'
      : 'A size is known once its reduce has all its input.'
    return (
      <Panel title="Partitions">
        <Remark>{total === 0 ? 'The job has none.' : unknown}</Remark>
      </Panel>
    )
  }
  const { bars, perBar, known, largest, medianBytes } = partitions
  const skewedBar = skew && Math.floor(skew.partition / perBar)
  return (
    <Panel title="Partitions" aside={<small>median {formatBytes(medianBytes)}</small>}>
      <div class="partitions" role="img" aria-label="The sizes of the partitions">
        {bars.map((bytes, at) => (
          <i
            key={at}
            class={bytes === null ? 'unknown' : at === skewedBar ? 'skewed' : ''}
            style={{ height: percent((bytes ?? 0) / (largest.bytes || 1)) }}
            title={`Partition ${at * perBar}${perBar > 1 ? ' on' : ''}: ${bytes === null ? 'not known' : formatBytes(bytes)}`}
          />
        ))}
      </div>
      <Remark>
        Partition {largest.index} is the largest, at {formatBytes(largest.bytes)}
        {medianBytes > 0 && `, ${(largest.bytes / medianBytes).toFixed(1)} times the median`}.{' '}
        {known < total && `${formatNumber(known)} of ${formatNumber(total)} are known. `}
        {perBar > 1 && `Each bar is the largest of ${perBar}.`}
      </Remark>
    </Panel>
  )
}
