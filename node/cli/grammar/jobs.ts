import { type Command, Option } from 'commander'
import { JOB_STATES } from '../../../scheduler/table/job-filter.ts'
import { clusterCommand, examples, lazy, reporting, slotCount } from './shared.ts'
import {
  duration,
  integer,
  mapNumbers,
  namedPath,
  nonEmpty,
  param,
  pastTime,
  repeated,
  size,
} from './values.ts'

const loadRun = () => import('../commands/run.ts')
const loadSubmit = () => import('../commands/submit.ts')
const loadExplain = () => import('../commands/explain.ts')
const loadSql = () => import('../commands/sql.ts')
const loadJobs = () => import('../commands/jobs.ts')

const JOB_HELP = `a TypeScript or JavaScript file with a job or a pipeline, a .sql file, or a built-in: wordcount, grep, sort, \
url-count, reverse-links, term-vector, inverted-index, pagerank, kmeans`

const FILE_FORMATS = ['parquet', 'csv', 'jsonl']

export function addJobCommands(program: Command): void {
  const run = program.command('run').description("run a job on this machine's cores, with no cluster")
  runningHere(repeating(running(takingJob(reporting(run)))))
    .requiredOption(
      '-o, --output <folder>',
      'where the output goes: a local, file:// or s3:// folder',
      nonEmpty,
    )
    .addHelpText(
      'after',
      examples(
        'mrpeer run wordcount books/ -o counts',
        "mrpeer run grep 'logs/*.gz' -p pattern='timed? out' -o matches",
        'mrpeer run pagerank s3://crawl/links -p rounds=10 -o ranks',
        'mrpeer run report.sql --table orders=orders/ -o report --format csv',
        'mrpeer run job.ts logs/ -o report --watch',
        'mrpeer run job.ts books/ -o out --sequential --only-maps 0',
      ),
    )
    .action(lazy(loadRun, 'run'))

  repeating(running(takingJob(clusterCommand(program, 'submit', 'run a job on a cluster, through any peer'))))
    .option('-o, --output <folder>', 'where the output goes: a local, mr:, file:// or s3:// folder', nonEmpty)
    .option('--detach', "print the job's id and return; -o is then optional")
    .addHelpText(
      'after',
      examples(
        'mrpeer submit wordcount books/ -o counts',
        'mrpeer submit job.ts mr:/logs/may -o mr:/reports/may --peer alpha:7400',
        'mrpeer submit report.sql --table orders=mr:/orders -p since=2026-05-01 -o mr:/report',
        "mrpeer submit daily.ts mr:/logs -o mr:/daily --incremental --schedule '30 2 * * *' --name daily",
        'id=$(mrpeer submit sort big.txt --detach); mrpeer wait $id -o sorted',
      ),
    )
    .action(lazy(loadSubmit, 'submit'))

  const sql = clusterCommand(program, 'sql', 'run SQL and print its rows, on this machine or on a cluster')
  runningHere(repeating(running(planning(sql))))
    .argument('[query]', "DuckDB's SQL, with paths for tables (default: stdin, or a prompt)", nonEmpty)
    .option('-o, --output <folder>', 'write the rows to a local, mr:, file:// or s3:// folder', nonEmpty)
    .addOption(
      formatOption('how the rows are given (default: table, or parquet with -o)', ['table', ...FILE_FORMATS]),
    )
    .addHelpText(
      'after',
      `\nIt uses a cluster if --peer or MRPEER_PEER is set, or a path is in mr:.\n${examples(
        `mrpeer sql "SELECT city, sum(amount) FROM 'orders/*.parquet' GROUP BY ALL"`,
        "mrpeer sql 'FROM orders WHERE day >= $since' --table orders=mr:/orders -p since=2026-05-01",
        `mrpeer sql "FROM 'orders.csv'" -o orders --partition-by day`,
        'mrpeer sql --format csv < report.sql > report.csv',
      )}`,
    )
    .action(lazy(loadSql, 'sql'))

  takingJob(
    program.command('explain').description("print a pipeline's or a query's steps, without running them"),
  )
    .addHelpText('after', examples('mrpeer explain pagerank links.tsv -p rounds=2'))
    .action(lazy(loadExplain, 'explain'))

  clusterCommand(program, 'wait <id>', 'follow a job to its end')
    .option(
      '-o, --output <folder>',
      "fetch the output into this local folder (default: where submit's -o said)",
      nonEmpty,
    )
    .option('--overwrite', "replace an earlier job's output there")
    .option('--overwrite-partitions', 'replace the partitions that the job wrote, and keep the others there')
    .addHelpText('after', examples('mrpeer wait $id -o counts'))
    .action(lazy(loadSubmit, 'wait'))

  clusterCommand(program, 'jobs', "list the cluster's jobs")
    .addOption(new Option('--state <state>', 'only those in this state').choices(JOB_STATES))
    .option('--name <name>', 'only those with this name', nonEmpty)
    .option('--id <id>', 'only those whose id starts with this', nonEmpty)
    .option('--search <text>', 'only those with this in their name, or at the start of their id', nonEmpty)
    .option(
      '--since <time>',
      'only those that had not ended by then, such as 12h, 2d or 2026-05-01',
      pastTime,
    )
    .addHelpText(
      'after',
      examples(
        'mrpeer jobs --state failed --since 12h',
        "mrpeer jobs --name nightly --since '2026-05-01 22:00'",
      ),
    )
    .action(lazy(loadJobs, 'jobs'))
  clusterCommand(program, 'job <id>', "show a job's state, progress and counters").action(
    lazy(loadJobs, 'job'),
  )
  clusterCommand(program, 'logs <id> [task...]', "show what a job's attempts printed")
    .addHelpText(
      'after',
      examples('mrpeer logs $id', 'mrpeer logs $id map 15', 'mrpeer logs $id step 2 reduce'),
    )
    .action(lazy(loadJobs, 'logs'))
  clusterCommand(
    program,
    'cancel <id>',
    'stop a job and drop its output, or end a watch or a schedule',
  ).action(lazy(loadJobs, 'cancel'))
}

function takingJob(command: Command): Command {
  return planning(command)
    .argument('<job>', JOB_HELP)
    .argument('[input...]', 'files, folders or globs: local, file://, s3://, or on a cluster mr:')
    .addOption(formatOption("the format of a query's output (default: parquet)", FILE_FORMATS))
}

function formatOption(description: string, formats: string[]): Option {
  return new Option('--format <name>', description).choices(formats)
}

/** What decides a job's steps. */
function planning(command: Command): Command {
  return command
    .option(
      '-p, --param <name=value>',
      'a parameter: in ctx.params, or $name in a query; may be repeated',
      param,
    )
    .option('--table <name=path>', 'a path that a query knows by this name; may be repeated', namedPath)
    .option('--reducers <n>', 'reduce tasks, and so output parts; 0 for a map-only job', integer(0))
    .option('--partition-by <a,b>', 'divide the output into folders such as a=1/b=x', (list) =>
      list.split(','),
    )
    .option('--memory <size>', "the bound on one task's buffers (default: 128m, or 1g for a query)", size)
    .option('--file <path>', 'a side file, found with ctx.sideFile(name); may be repeated', repeated)
}

function repeating(command: Command): Command {
  return command
    .option('--incremental', 'reuse the tasks of earlier such runs whose code and input are unchanged')
    .option('--watch', 'stay, and replace the output whenever the input changes; implies --incremental')
    .option(
      '--schedule <cron>',
      "on a cluster, run at these times, such as '30 2 * * *', until it is cancelled",
      nonEmpty,
    )
    .option('--name <name>', "what the job is listed as (default: its file's name)", nonEmpty)
}

function runningHere(command: Command): Command {
  return command
    .option('--slots <n>', 'tasks at once on this machine (default: one a core)', slotCount)
    .option('--sequential', 'run every task in this process, one at a time, for a debugger')
    .option('--only-maps <list>', 'run only these map tasks, such as 0,3-5', mapNumbers)
}

function running(command: Command): Command {
  return command
    .option('--split-size <size>', 'input for each map task, such as 64m', size)
    .option('--encoding <name>', "the input's text encoding (default: utf-8)", nonEmpty)
    .option('--skip-bad-records <n>', 'skip up to this many records that keep failing', integer(0))
    .option('--no-backup-tasks', 'never run a second copy of a slow task')
    .option('--max-attempts <n>', 'how often a task may fail before the job does (default: 4)', integer(1))
    .option(
      '--task-timeout <duration>',
      'retry an attempt with no progress for this long (default: 10m)',
      duration,
    )
    .option(
      '--priority <n>',
      'a job with a higher one goes first, and takes slots from lower ones',
      integer(),
    )
    .option('--overwrite', "replace an earlier job's output")
    .option('--overwrite-partitions', 'replace the partitions that the job writes, and keep the others')
}
