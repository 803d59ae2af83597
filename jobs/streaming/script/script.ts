// One run of a mapper, combiner or reducer. Its three streams are served at once, so none can block another.

import { setTimeout as sleep } from 'node:timers/promises'
import { Explained } from '../../engine/faults.ts'
import { type Blocks, wholeLines } from '../lines.ts'
import type { Argv } from '../spec.ts'
import type { ScriptContext } from './context.ts'
import { commandFor, whyMissing } from './shebang.ts'
import { StderrReader } from './stderr.ts'
import { type Subprocess, startSubprocess } from './subprocess.ts'

const CHECK_MS = 100
/** How long to wait for stderr to close. Only a process that left the script's group can hold it open longer. */
const STRAY_MS = 1000

export class Script {
  private readonly title: string
  private readonly stderr: StderrReader
  private child!: Subprocess
  private fault: unknown
  /** Counted in checks and not by the clock, so that time spent sorting is not held against the script. */
  private idleChecks = 0
  private awaitsInput = true
  private hasExited = false

  constructor(
    role: 'mapper' | 'combiner' | 'reducer',
    private readonly argv: Argv,
    private readonly context: ScriptContext,
  ) {
    const command = argv.map((word) => (word.includes(' ') ? `'${word}'` : word)).join(' ')
    this.title = `The ${role} \`${command}\`, given ${context.subject},`
    this.stderr = new StderrReader(context.job.reporterPrefix, context.attempt)
  }

  /** Yields what it writes, and throws at the end if it failed. */
  async *run(input: Blocks): AsyncGenerator<Buffer> {
    const child = await this.start()
    const checks = setInterval(() => this.check(), CHECK_MS)
    const fed = this.feed(input).catch((error) => this.fail(error))
    const stderrRead = this.readStderr().catch((error) => this.fail(error))
    const exited = this.outcome()
    try {
      yield* wholeLines(this.output(), `${this.title} wrote output that`)
      await exited
    } finally {
      clearInterval(checks)
      await child.kill()
      child.stdin.destroy()
      child.stdout.destroy()
      await Promise.race([stderrRead, sleep(STRAY_MS, undefined, { ref: false })])
      child.stderr.destroy()
      await Promise.all([fed, exited])
      this.stderr.end()
    }
    const ending = await exited
    if (this.fault || ending) throw this.fault ?? this.failure(ending)
  }

  private async start(): Promise<Subprocess> {
    const { dir: cwd, env, attempt } = this.context
    const [program, ...args] = this.argv
    const file = this.context.locate(program)
    const command = file ? commandFor(program, file) : [program]
    try {
      this.child = await startSubprocess([...command, ...args], { cwd, env }, attempt.scratchPath())
      return this.child
    } catch (error) {
      const { code, path, message } = error as NodeJS.ErrnoException
      const isMissing = code === 'ENOENT' && path === (file ?? program)
      throw new Explained(`${this.title} cannot start: ${isMissing ? whyMissing(program, file) : message}`)
    }
  }

  /** A script may stop reading, as `head` does. Whether that is a failure is for its exit code to say. */
  private async feed(input: Blocks): Promise<void> {
    const { stdin } = this.child
    stdin.on('error', () => {})
    for await (const block of input) {
      this.awaitsInput = false
      if (await new Promise((resolve) => stdin.write(block, resolve))) return
      this.awaitsInput = true
      this.idleChecks = 0
    }
    this.awaitsInput = false
    stdin.destroy()
  }

  private async *output(): AsyncGenerator<Buffer> {
    try {
      for await (const chunk of this.child.stdout) {
        yield chunk
        this.idleChecks = 0
      }
    } catch (error) {
      this.fail(error)
    }
  }

  private async readStderr(): Promise<void> {
    try {
      for await (const text of this.child.stderr.setEncoding('utf8')) {
        this.stderr.write(text)
        this.idleChecks = 0
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ERR_STREAM_PREMATURE_CLOSE') throw error
    }
  }

  private check(): void {
    const { timeoutMs } = this.context.job
    try {
      this.context.attempt.tick()
      if (!this.awaitsInput && timeoutMs > 0 && ++this.idleChecks * CHECK_MS > timeoutMs) throw this.stalled()
    } catch (error) {
      this.fail(error)
    }
  }

  private fail(fault: unknown): void {
    this.fault ??= fault
    this.child.stdout.destroy()
    void this.child.kill()
  }

  private stalled(): Error {
    const time = `${this.context.job.timeoutMs / 1000} s`
    return this.failure(
      this.hasExited
        ? `has exited, but something that it started has kept its stdout open and silent for ${time}`
        : `neither read nor wrote for ${time}; have it report its status, or raise mapreduce.task.timeout`,
    )
  }

  /** How the script failed, or '' if it did not. Whatever a failed script left running is killed. */
  private async outcome(): Promise<string> {
    const [code, signal] = await this.child.exited
    this.hasExited = true
    if (!signal && (code === 0 || this.context.job.ignoresExitCode)) return ''
    await this.child.kill()
    return signal ? `was killed by ${signal}` : `exited with code ${code}`
  }

  private failure(what: string): Error {
    const lines = this.stderr.lastLines().map((line) => `\n    ${line}`)
    return new Explained(
      `${this.title} ${what}${lines.length > 0 ? `. Its stderr ends:${lines.join('')}` : ''}`,
    )
  }
}
