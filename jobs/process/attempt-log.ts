import { MAX_LOG_LENGTH } from '../limits.ts'
import type { TaskHost } from '../task.ts'

const TAIL_LENGTH = 16 * 1024

type Stream = 'stdout' | 'stderr'

/** Passes on the start of an attempt's output as it comes, and the end, where the cause of a failure is. */
export class PrintedText {
  /** The last of stderr, whether or not it was passed on. */
  lastErrors = ''
  private room = MAX_LOG_LENGTH - 2 * TAIL_LENGTH
  private readonly tails = { stdout: '', stderr: '' }
  private overflow = 0

  constructor(private readonly host: TaskHost) {}

  write(stream: Stream, text: string): void {
    if (stream === 'stderr') this.lastErrors = (this.lastErrors + text).slice(-TAIL_LENGTH)
    const head = text.slice(0, this.room)
    this.room -= head.length
    if (head) this.host.onLog(stream, head)
    this.overflow += text.length - head.length
    this.tails[stream] = (this.tails[stream] + text.slice(head.length)).slice(-TAIL_LENGTH)
  }

  end(): void {
    const { stdout, stderr } = this.tails
    const dropped = this.overflow - stdout.length - stderr.length
    if (dropped > 0) this.host.onLog('stderr', `\n[${dropped} characters of output were left out]\n`)
    if (stdout) this.host.onLog('stdout', stdout)
    if (stderr) this.host.onLog('stderr', stderr)
  }
}
