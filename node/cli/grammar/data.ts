import { Argument, type Command } from 'commander'
import { clusterCommand, connecting, examples, lazy } from './shared.ts'
import { integer, nonEmpty, param, repeated, size } from './values.ts'

const loadFs = () => import('../commands/fs.ts')
const loadGen = () => import('../commands/gen.ts')
const loadPipe = () => import('../commands/pipe.ts')

export function addDataCommands(program: Command): void {
  addFsCommands(program.command('fs').description("work with files in the cluster's replicated store"))

  clusterCommand(program, 'gen', 'write sample data, the same for the same size and seed')
    .addArgument(
      new Argument(
        '<kind>',
        "lines of words, 100-byte records to sort, web visits as CSV, or a shop's Parquet tables",
      ).choices(['text', 'records', 'visits', 'shop']),
    )
    .argument('<size>', 'how much in all, such as 64m', size)
    .requiredOption('-o, --output <folder>', 'a local, mr:, file:// or s3:// folder', nonEmpty)
    .option('--seed <n>', 'another seed gives other data', integer(0, 2 ** 32 - 1), 1)
    .option('--overwrite', 'replace earlier output')
    .addHelpText(
      'after',
      examples(
        'mrpeer gen text 64m -o words',
        'mrpeer gen records 1g -o mr:/records',
        'mrpeer gen shop 64m -o shop',
      ),
    )
    .action(lazy(loadGen, 'gen'))

  addPipeCommand(program)
}

function addPipeCommand(program: Command): void {
  program
    .command('pipe')
    .description('run half of a job as a filter from stdin to stdout, for Hadoop, Spark or a shell')
    .addArgument(new Argument('<phase>', 'the half to run').choices(['map', 'reduce']))
    .argument('<job>', 'a TypeScript or JavaScript file, or a built-in')
    .option('-p, --param <name=value>', 'a parameter, in ctx.params; may be repeated', param)
    .option('--file <path>', 'a side file, found with ctx.sideFile(name); may be repeated', repeated)
    .option('--encoding <name>', "the text encoding of the map's input (default: utf-8)", nonEmpty)
    .option('--memory <size>', 'the bound on what the map holds to combine', size)
    .addHelpText(
      'after',
      examples('mrpeer pipe map job.ts < book.txt | LC_ALL=C sort | mrpeer pipe reduce job.ts'),
    )
    .action(lazy(loadPipe, 'pipe'))
}

function addFsCommands(fs: Command): void {
  fs.addHelpText(
    'after',
    examples(
      'mrpeer fs put logs/ mr:/logs/may',
      'mrpeer fs ls /logs                 "mr:" may be left out here',
      'mrpeer fs cat /counts | head',
      'mrpeer fs get /counts counts',
      'mrpeer fs mv /counts /reports/counts',
      'mrpeer fs rm -r /logs/may',
    ),
  )
  clusterCommand(fs, 'put <local> <path>', 'copy a file or a folder into the store')
    .option('--overwrite', "replace a file, or a job's output")
    .action(lazy(loadFs, 'put'))
  clusterCommand(fs, 'get <path> <local>', 'copy a file or a folder out of the store')
    .option('--overwrite', "replace a file, or a job's output")
    .action(lazy(loadFs, 'get'))
  connecting(fs.command('cat <path...>').description("print files, or a folder's files in order")).action(
    lazy(loadFs, 'cat'),
  )
  clusterCommand(fs, 'ls [path]', 'list a folder, with sizes and live copies').action(lazy(loadFs, 'ls'))
  clusterCommand(fs, 'mv <from> <to>', 'rename a file or a folder in the store, all at once')
    .option('--overwrite', "replace a file, or a job's output")
    .action(lazy(loadFs, 'mv'))
  clusterCommand(fs, 'rm <path...>', 'remove files or folders')
    .option('-r, --recursive', 'remove a folder with all that is in it')
    .action(lazy(loadFs, 'rm'))
  clusterCommand(fs, 'check', 'read every copy of every block, and report damage').action(
    lazy(loadFs, 'check'),
  )
}
