import type { VNode } from 'preact'
import type { Story } from '../../../../scheduler/index.ts'
import { formatBytes } from '../format.ts'
import { Panel } from '../parts.tsx'
import { Axis, fractionAt, type Period } from './axis.tsx'

const STAGES = ['input', 'shuffle', 'output'] as const

interface RatesProps {
  flow: Story['flow']
  period: Period
}

export function Rates({ flow, period }: RatesProps): VNode {
  return (
    <Panel title="Rates">
      <div class="rates">
        {STAGES.map((stage) => (
          <Rate key={stage} stage={stage} flow={flow} period={period} />
        ))}
        <Axis {...period} />
      </div>
    </Panel>
  )
}

function Rate({ stage, flow, period }: RatesProps & { stage: (typeof STAGES)[number] }): VNode {
  const steps = flow[stage]
  const peak = Math.max(0, ...steps)
  const total = steps.reduce((sum, bytes) => sum + bytes, 0)
  const x = (step: number): number => fractionAt(period, flow.startMs + step * flow.bucketMs)
  const outline = steps.map((bytes, step) => `V${1 - bytes / (peak || 1)}H${x(step + 1)}`).join('')
  return (
    <div class={`rate ${stage}`}>
      <div>
        <b>{stage}</b>
        <small>{formatBytes(total)}</small>
        <small>peak {formatBytes((peak * 1000) / flow.bucketMs)}/s</small>
      </div>
      <svg viewBox="0 -0.05 1 1.05" preserveAspectRatio="none" role="img" aria-label={`The ${stage} rate`}>
        <path d={`M${x(0)} 1${outline}V1`} />
      </svg>
    </div>
  )
}
