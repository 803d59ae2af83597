import { type Command, Option } from 'commander'
import { clusterCommand, examples, lazy, reporting, slotCount } from './shared.ts'
import { address, addresses, integer, nonEmpty } from './values.ts'

const MAX_LOCAL_PEERS = 100
/** Each founder connects to every other. */
const MAX_FOUNDERS = 100

const loadStart = () => import('../commands/start.ts')
const loadUp = () => import('../commands/up.ts')
const loadHome = () => import('../commands/home.ts')
const loadUi = () => import('../commands/ui.ts')
const loadCluster = () => import('../commands/cluster.ts')

export function addClusterCommands(program: Command): void {
  program
    .command('start')
    .description('run one peer, in the foreground')
    .option(
      '--listen <host:port>',
      'where to listen (default: loopback, unless --join or --discover leaves it)',
      address,
    )
    .option('--advertise <host:port>', 'where others reach this peer, if that differs', address)
    .option('--join <host:port,...>', 'any member of a cluster, or all the founders of a new one', addresses)
    .option(
      '--discover [n]',
      'join the peers on the local network that hold the key; n machines may found a cluster',
      integer(1, MAX_FOUNDERS),
    )
    .addOption(
      new Option('--guest', 'only compute: it needs no open port, and may vanish at any moment').conflicts(
        'advertise',
      ),
    )
    .option('--dir <folder>', "this peer's data (default: the first free folder in the home)", nonEmpty)
    .option('--slots <n>', 'tasks at once (default: one a core)', slotCount)
    .option('--zone <name>', 'a rack or site; voters and copies are spread over zones', nonEmpty)
    .option('--http <host:port>', 'where to serve the status page and metrics (default: loopback)', address)
    .option('--log-file <path>', 'log to this file, which is rotated (default: stderr)', nonEmpty)
    .addHelpText(
      'after',
      examples(
        'mrpeer start                               in three terminals: a cluster of three',
        'mrpeer start --join a:7400,b:7400,c:7400   on a, b and c, with one key: a new cluster',
        'mrpeer start --join a:7400                 on a fourth machine, later',
        'mrpeer start --discover 3                  on three machines of one network, with one key: a new cluster',
        'mrpeer start --discover                    on a fourth machine there, later',
        'mrpeer start --guest --join a:7400         on a laptop or a spot machine',
      ),
    )
    .action(lazy(loadStart, 'start'))

  reporting(program.command('up').description('have N peers run on this machine, in the background'))
    .argument('<n>', 'how many, counting those that already run', integer(1, MAX_LOCAL_PEERS))
    .option('--slots <n>', 'tasks at once on each new peer (default: one a core)', slotCount)
    .addHelpText('after', examples('mrpeer up 3', 'mrpeer up 5 --slots 1'))
    .action(lazy(loadUp, 'up'))

  reporting(program.command('down').description('stop the peers of this home, keeping their data')).action(
    lazy(loadHome, 'down'),
  )

  clusterCommand(
    program,
    'status',
    'show the master, the peers, and how many losses the cluster can take',
  ).action(lazy(loadCluster, 'status'))

  clusterCommand(program, 'ui', "print and open the status page's address")
    .option('--http <host:port>', 'serve the page from this command, even if a peer runs here', address)
    .option('--no-open', 'do not open a browser')
    .addHelpText(
      'after',
      examples('mrpeer ui', 'mrpeer ui --peer alpha:7400   from a laptop that has the key'),
    )
    .action(lazy(loadUi, 'ui'))

  reporting(program.command('key').description('print the cluster key, for another machine'))
    .addHelpText('after', examples("mrpeer key | ssh beta 'umask 077; mkdir -p .mrpeer; cat > .mrpeer/key'"))
    .action(lazy(loadHome, 'key'))

  clusterCommand(program, 'leave', 'retire a peer for good, moving its data first, or dismiss a dead one')
    .argument('[peer]', "its id or address (default: the one --peer, else this home's only peer)", nonEmpty)
    .addHelpText('after', examples('mrpeer leave gamma:7400'))
    .action(lazy(loadCluster, 'leave'))

  clusterCommand(program, 'takeover', 'go on without voters that are gone for good')
    .addHelpText('after', '\nThe latest commits may be lost. It is refused while a master answers.')
    .action(lazy(loadCluster, 'takeover'))
}
