import type { VNode } from 'preact'
import type { Skew, StepSummary } from '../../../../scheduler/index.ts'
import { hasCounts, type StepRow, stepMs } from '../../../display/outline.ts'
import { describeSkew } from '../../../display/skew.ts'
import { describeInputs } from '../../../display/step-inputs.ts'
import { formatNumber, formatStepTime } from '../format.ts'
import { Name, Path, Verbatim } from '../names.tsx'
import { Badge, Bar } from '../parts.tsx'

interface Links {
  onParent(number: number): void
}

/** `longestMs` is the time of the job's slowest step. */
export function Step({
  step,
  isSlowest,
  inAll,
  nowMs,
  longestMs,
  onParent,
}: StepRow & Links & { nowMs: number; longestMs: number }): VNode {
  const { number, name, source, code, state, checkpoint, startedAt, skew } = step
  const ms = stepMs(step, nowMs)
  return (
    <>
      <div class="what">
        <p>
          <b class="number">{number}</b> <Verbatim>{name}</Verbatim>{' '}
          {state !== 'done' && <Badge>{state}</Badge>} {isSlowest && <Badge>slowest</Badge>}{' '}
          {checkpoint && <Badge>checkpoint</Badge>}
        </p>
        {code && (
          <p>
            <small title={source}>
              <Name>{source.slice(source.lastIndexOf('/') + 1)}</Name>
            </small>{' '}
            <code>
              <Verbatim>{code}</Verbatim>
            </code>
          </p>
        )}
        <Inputs step={step} onParent={onParent} />
      </div>
      <div class="time">
        {startedAt !== undefined && (
          <>
            <b>{formatStepTime(ms)}</b>
            <Bar
              tone={state === 'failed' ? 'failed' : isSlowest ? 'slowest' : 'quiet'}
              fraction={ms / longestMs}
            />
          </>
        )}
        {inAll && (
          <small>
            {formatStepTime(inAll.ms)} in all {formatNumber(inAll.count)} runs
          </small>
        )}
      </div>
      <Work {...step} />
      {skew && <Skewed skew={skew} step={step} />}
    </>
  )
}

export function Skewed({ skew, step }: { skew: Skew; step?: StepSummary }): VNode {
  return (
    <p class="remark skew">
      <b class="warn">Skewed.</b> <Verbatim>{describeSkew(skew, step)}</Verbatim>
    </p>
  )
}

function Inputs({ step, onParent }: { step: StepSummary } & Links): VNode | null {
  const phrases = describeInputs(step).map((phrase) => {
    if (typeof phrase === 'string') return phrase
    if ('file' in phrase) return <Path key={phrase.file}>{phrase.file}</Path>
    return (
      <button key={phrase.step} type="button" onClick={() => onParent(phrase.step)}>
        step {phrase.step}
      </button>
    )
  })
  return phrases.length > 0 ? <small>{phrases}</small> : null
}

function Work(step: StepSummary): VNode {
  const { recordsIn = 0, recordsOut = 0, largestTaskRecordsIn = 0, maps, reduces } = step
  const tasks = ({ done, total }: StepSummary['maps']): string =>
    `${formatNumber(done)}/${formatNumber(total)}`
  return (
    <div class="work">
      {hasCounts(step) ? (
        <p>
          {formatNumber(recordsIn)} <small>rows in</small>{' '}
          <span class="out">
            → {formatNumber(recordsOut)} <small>out</small>
          </span>
        </p>
      ) : (
        <small>no rows counted</small>
      )}
      <small>
        {tasks(maps)} maps{reduces.total > 0 && `, ${tasks(reduces)} reduces`}
      </small>
      {largestTaskRecordsIn > 0 && <small>{formatNumber(largestTaskRecordsIn)} in the largest task</small>}
    </div>
  )
}
