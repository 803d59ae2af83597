import { Command } from 'commander'
import manifest from '../../../package.json' with { type: 'json' }
import { note } from '../terminal.ts'
import { addClusterCommands } from './cluster.ts'
import { addDataCommands } from './data.ts'
import { addJobCommands } from './jobs.ts'
import { examples } from './shared.ts'
import { addStreamingCommand } from './streaming.ts'

export function createProgram(): Command {
  const program = new Command('mrpeer')
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureOutput({
      outputError: (text) =>
        note(
          text
            .trim()
            .replace(/^error:/, 'mrpeer:')
            .replaceAll('\n', ' '),
        ),
    })
    .addHelpText(
      'after',
      examples(
        'mrpeer run wordcount books/ -o counts      count words on this machine',
        `mrpeer sql "FROM 'orders.csv' LIMIT 5"     query a file`,
        'mrpeer up 3                                start a cluster of three here',
        'mrpeer submit job.ts books/ -o counts      run your own job on it',
        'mrpeer submit --help                       see what a command takes',
      ),
    )
  addJobCommands(program.commandsGroup('Jobs:'))
  addStreamingCommand(program)
  addClusterCommands(program.commandsGroup('The cluster:'))
  addDataCommands(program.commandsGroup('Data:'))
  return program.commandsGroup('Help:').helpCommand(true)
}
