import type { VNode } from 'preact'
import type { Story } from '../../../../scheduler/index.ts'
import { formatBytes, formatNumber, percent } from '../format.ts'
import { Panel, Remark } from '../parts.tsx'

const SKEW_FACTOR = 2

export function PartitionSizes({
  partitions,
  total,
}: {
  partitions: Story['partitions']
  total: number
}): VNode {
  if (!partitions) {
    return (
      <Panel title="Partitions">
        <Remark>
          {total === 0 ? 'The job has none.' : 'A size is known once its reduce has all its input.'}
        </Remark>
      </Panel>
    )
  }
  const { bars, perBar, known, largest, medianBytes } = partitions
  const isSkewed = (bytes: number): boolean => bytes > SKEW_FACTOR * medianBytes
  return (
    <Panel title="Partitions" aside={<small>median {formatBytes(medianBytes)}</small>}>
      <div class="partitions" role="img" aria-label="The sizes of the partitions">
        {bars.map((bytes, at) => (
          <i
            key={at}
            class={bytes === null ? 'unknown' : isSkewed(bytes) ? 'skewed' : ''}
            style={{ height: percent((bytes ?? 0) / (largest.bytes || 1)) }}
            title={`Partition ${at * perBar}${perBar > 1 ? ' on' : ''}: ${bytes === null ? 'not known' : formatBytes(bytes)}`}
          />
        ))}
      </div>
      <Remark>
        {isSkewed(largest.bytes) && <b class="warn">Skewed. </b>}
        Partition {largest.index} is the largest, at {formatBytes(largest.bytes)}
        {medianBytes > 0 && `, ${(largest.bytes / medianBytes).toFixed(1)} times the median`}.{' '}
        {isSkewed(largest.bytes) && 'A combiner, or another key or partition function, may even them out. '}
        {known < total && `${formatNumber(known)} of ${formatNumber(total)} are known. `}
        {perBar > 1 && `Each bar is the largest of ${perBar}.`}
      </Remark>
    </Panel>
  )
}
