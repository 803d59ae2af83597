import type { JobReport, PhaseReport, StepReport, Transfer, Watchers } from '../../client/types.ts'
import { type Estimate, TimeLeft } from '../../display/time-left.ts'
import { safeLine, safeText } from '../terminal.ts'
import { formatBytes, formatDuration } from './format.ts'

const BAR_CELLS = 30
const MOST_STEP_BARS = 8
const REDRAW_MS = 80
/** A log file gets a line this often at most, and none for work that is over sooner. */
const PLAIN_LINE_MS = 2000

interface Meter {
  label: string
  fraction: number
  detail: string
}

/** What shows the meters: a terminal redraws them, and anything else gets lines. */
interface Display {
  intervalMs: number
  draw(meters: Meter[]): void
  clear(): void
}

/** Shows on stderr what a client reports, for as long as `work` lasts. */
export async function withProgress<T>(
  work: (progress: Progress) => Promise<T>,
  stream: NodeJS.WriteStream = process.stderr,
): Promise<T> {
  const isLive = stream.isTTY && process.env.TERM !== 'dumb'
  const progress = new Progress(stream, isLive ? await liveDisplay(stream) : plainDisplay(stream))
  try {
    return await work(progress)
  } finally {
    progress.stop()
  }
}

export class Progress {
  readonly #stream: NodeJS.WriteStream
  readonly #display: Display
  readonly #timer: NodeJS.Timeout
  readonly #timeLeft = new TimeLeft()
  #meters: Meter[] = []
  #lastNotice: string | undefined

  readonly watchers: Required<Omit<Watchers, 'signal' | 'onRun'>> = {
    onProgress: (job) => {
      this.#meters = job.standing ? [] : jobMeters(job, this.#timeLeft.estimate(job, Date.now()))
      if (job.waitingFor) this.#notice(`Waiting: ${job.waitingFor}`)
    },
    onTransfer: (transfer) => {
      this.#meters = [transferMeter(transfer)]
    },
    onNotice: (notice) => this.#notice(notice),
  }

  constructor(stream: NodeJS.WriteStream, display: Display) {
    this.#stream = stream
    this.#display = display
    this.#timer = setInterval(() => this.#meters.length > 0 && display.draw(this.#meters), display.intervalMs)
    this.#timer.unref()
  }

  /** Writes text that stays, above the bars. */
  say(text: string): void {
    this.#display.clear()
    this.#stream.write(`${safeText(text)}\n`)
  }

  /** Takes the bars away, until there is progress again. */
  clear(): void {
    this.#meters = []
    this.#lastNotice = undefined
    this.#display.clear()
  }

  stop(): void {
    clearInterval(this.#timer)
    this.#display.clear()
  }

  #notice(notice: string): void {
    if (notice !== this.#lastNotice) this.say(safeLine(notice))
    this.#lastNotice = notice
  }
}

function jobMeters({ maps, reduces, pipeline }: JobReport, left: Estimate | undefined): Meter[] {
  if (pipeline) {
    const atWork = pipeline.steps.filter(({ state }) => state !== 'done')
    return (atWork.length > 0 ? atWork.slice(0, MOST_STEP_BARS) : pipeline.steps.slice(-1)).map(stepMeter)
  }
  const meters = [phaseMeter('map', maps), ...(reduces.total > 0 ? [phaseMeter('reduce', reduces)] : [])]
  if (left) meters[left.phase === 'maps' ? 0 : 1].detail += `, about ${formatDuration(left.ms)} left`
  return meters
}

function stepMeter({ number, name, state, maps, reduces }: StepReport): Meter {
  const phases = reduces.total > 0 ? [maps, reduces] : [maps]
  const tasks = phases.map(({ done, total }) => `${done}/${total}`).join(' and ')
  return {
    label: `step ${number}`,
    fraction: phases.reduce((sum, phase) => sum + fractionOf(phase), 0) / phases.length,
    detail: `${tasks}, ${state === 'remaking' ? 'remaking ' : ''}${safeLine(name)}`,
  }
}

function phaseMeter(label: string, phase: PhaseReport): Meter {
  const { done, total, running } = phase
  return {
    label,
    fraction: fractionOf(phase),
    detail: `${done}/${total}${running > 0 ? `, ${running} running` : ''}`,
  }
}

/** A task that has read all its input may still have long to go. */
function fractionOf({ progress, done, total }: PhaseReport): number {
  return done < total ? Math.min(progress, 0.99) : progress
}

function transferMeter({ direction, doneBytes, totalBytes }: Transfer): Meter {
  const detail = `${formatBytes(doneBytes)} of ${formatBytes(totalBytes)}`
  return { label: direction, fraction: totalBytes > 0 ? doneBytes / totalBytes : 1, detail }
}

function share({ fraction }: Meter, whole: number): number {
  return Math.floor(Math.min(Math.max(fraction || 0, 0), 1) * whole)
}

async function liveDisplay(stream: NodeJS.WriteStream): Promise<Display> {
  const { createLogUpdate } = await import('log-update')
  // Hiding the cursor would install signal handlers of its own, and leave it hidden after a kill.
  const update = createLogUpdate(stream, { showCursor: true })
  const line = (meter: Meter): string => {
    const bar = '█'.repeat(share(meter, BAR_CELLS)).padEnd(BAR_CELLS, '░')
    return `${meter.label.padEnd(8)} ${bar} ${String(share(meter, 100)).padStart(3)}%  ${meter.detail}`
  }
  return { intervalMs: REDRAW_MS, draw: (meters) => update(meters.map(line).join('\n')), clear: update.clear }
}

function plainDisplay(stream: NodeJS.WriteStream): Display {
  let lastPercentages = ''
  return {
    intervalMs: PLAIN_LINE_MS,
    draw(meters) {
      // However long the job, a phase is worth a hundred lines at most.
      const percentages = meters.map((meter) => meter.label + share(meter, 100)).join()
      if (percentages === lastPercentages) return
      lastPercentages = percentages
      stream.write(
        `${meters.map((meter) => `${meter.label} ${share(meter, 100)}% (${meter.detail})`).join(', ')}\n`,
      )
    },
    clear() {},
  }
}
