import '../net/polyfill.ts'
import { CommanderError } from 'commander'
import { concealKey } from '../home/key.ts'
import { checkPlatform } from '../platform.ts'
import { EXIT_USAGE, exitCodeOf } from './exit.ts'
import { createProgram } from './grammar/program.ts'
import { flushOutput, ignoreClosedOutput, printError } from './terminal.ts'

export async function main(): Promise<never> {
  concealKey()
  ignoreClosedOutput()
  try {
    checkPlatform()
    await createProgram().parseAsync()
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT_USAGE
    } else {
      printError(error)
      process.exitCode = exitCodeOf(error)
    }
  }
  // A job that ran in this process may have left a timer or a socket open.
  await flushOutput()
  process.exit()
}
