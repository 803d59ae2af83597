import type { VNode } from 'preact'
import { type LoopRow, notableOf, spanMs } from '../../../display/outline.ts'
import { counted, formatNumber, formatStepTime, percent } from '../format.ts'

const MOST_BARS = 100

/** A loop's heading, with the time of each round. The bars are a slider, which chooses the round that is shown. */
export function Rounds({
  loop: { steps, rounds },
  round,
  nowMs,
  onStep,
}: LoopRow & { nowMs: number; onStep(number: number): void }): VNode {
  const times = rounds.map((own) => spanMs(own, nowMs))
  const longestMs = Math.max(...times, 1)
  const perBar = Math.ceil(rounds.length / MOST_BARS)
  const bars = Array.from({ length: Math.ceil(rounds.length / perBar) }, (_, bar) => {
    const [from, to] = [bar * perBar, (bar + 1) * perBar]
    const { state } = notableOf(rounds.slice(from, to).flat(), nowMs)
    return { ms: Math.max(...times.slice(from, to)), state, isShown: from <= round && round < to }
  })
  const shown = `Round ${formatNumber(round + 1)} of ${formatNumber(rounds.length)}, ${formatStepTime(times[round])}`
  return (
    <>
      <div class="what">
        <b>Loop of {counted(rounds.length, 'round')}</b>
        <small>
          steps {steps[0].number} to {steps[steps.length - 1].number} · {formatStepTime(spanMs(steps, nowMs))}{' '}
          in all
        </small>
      </div>
      <div class="rounds">
        <div class="slider" style={{ '--bars': bars.length }}>
          {bars.map(({ ms, state, isShown }, at) => (
            <i
              key={at}
              class={`${state} ${isShown ? 'shown' : ''}`}
              style={{ height: percent(ms / longestMs) }}
            />
          ))}
          <input
            type="range"
            aria-label={`Round of the loop from step ${steps[0].number}`}
            aria-valuetext={shown}
            min={1}
            max={rounds.length}
            value={round + 1}
            onInput={({ currentTarget }) =>
              onStep(notableOf(rounds[currentTarget.valueAsNumber - 1], nowMs).number)
            }
          />
        </div>
        <small>{shown}</small>
      </div>
    </>
  )
}
