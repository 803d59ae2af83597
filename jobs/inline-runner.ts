// Runs tasks one at a time in this very process, where a debugger can see them. Nothing is isolated:
// there is no watchdog, an exit ends everything, and what the job prints goes straight to the terminal.

import { runTask } from './engine/run-task.ts'
import { REPORT_INTERVAL_MS } from './process/messages.ts'
import { copyOf, Slots } from './process/slots.ts'
import type { Outcome, Results, Task, TaskHost, TaskRunner } from './task.ts'

export class InlineRunner implements TaskRunner {
  private readonly slots = new Slots(1)

  run<T extends Task>(task: T, host: TaskHost): Promise<Outcome<Results[T['kind']]>> {
    const { signal } = host
    return this.slots.use(copyOf(host), async ({ stage, runStep, onProgress }) => {
      const reportDue = Int32Array.of(1)
      const timer = setInterval(() => reportDue.fill(1), REPORT_INTERVAL_MS)
      let abort = (): void => {}
      const interrupted = new Promise<never>((_, reject) => {
        abort = () => reject(signal.reason)
      })
      signal.addEventListener('abort', abort)
      const outcome = await runTask(task, { reportDue, stage, runStep, onProgress }, interrupted)
      clearInterval(timer)
      signal.removeEventListener('abort', abort)
      signal.throwIfAborted()
      return outcome as Outcome<Results[T['kind']]>
    })
  }

  async forget(): Promise<void> {}

  async close(): Promise<void> {}
}
