import type { Command } from 'commander'
import { discoverOption, examples, lazy, reporting, slotCount } from './shared.ts'
import { addresses, integer, size } from './values.ts'

const HADOOP_FLAGS = `
Hadoop's flags:
  -input <path>...            files, folders or globs; may be repeated, or a list with commas
  -output <folder>            where the parts go
  -mapper <command>           run without a shell
  -combiner <command>
  -reducer <command>          or NONE for a map-only job, or aggregate
  -numReduceTasks <n>         default: 1
  -files <path[#alias],...>   files and folders for the scripts' working folder; also -file
  -archives <path[#alias],...>  zip, jar, tar or tar.gz files to unpack there
  -cmdenv <name=value>        a variable for the scripts
  -partitioner <class>        KeyFieldBasedPartitioner or HashPartitioner
  -inputformat <class>        TextInputFormat or KeyValueTextInputFormat
  -lazyOutput                 write no empty parts
  -D <name=value>             a property, under its new or its old name; also -jobconf`

export function addStreamingCommand(program: Command): void {
  const command = program
    .command('streaming')
    .description("run a Hadoop Streaming job, with Hadoop's own flags")
  reporting(command)
    .usage('-input <path> -output <folder> -mapper <command> [flags] [options]')
    .argument('[flags...]')
    .allowUnknownOption()
    .option(
      '--peer <host:port,...>',
      'run on this cluster (default: MRPEER_PEER, else on this machine)',
      addresses,
    )
    .addOption(discoverOption())
    .option('--detach', "on a cluster, print the job's id and return")
    .option('--overwrite', 'replace the output if it exists')
    .option(
      '--priority <n>',
      'a job with a higher one goes first, and takes slots from lower ones',
      integer(),
    )
    .option('--split-size <size>', 'input for each map task, such as 64m', size)
    .option('--memory <size>', "the bound on one task's buffers", size)
    .option('--slots <n>', 'on this machine, tasks at once (default: one a core)', slotCount)
    .addHelpText('after', HADOOP_FLAGS)
    .addHelpText(
      'after',
      examples(
        'mrpeer streaming -files map.py,sum.py -input books -output counts -mapper map.py -reducer sum.py',
        "mrpeer streaming -input mr:/logs -output mr:/hosts -mapper 'cut -f1' -reducer uniq --peer alpha:7400",
      ),
    )
    .hook('preAction', () => {
      if (command.args.some((word) => word === '-help' || word === '-info')) command.help()
    })
    .action(lazy(() => import('../commands/streaming.ts'), 'streaming'))
}
