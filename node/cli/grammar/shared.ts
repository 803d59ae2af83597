import { type Command, Option } from 'commander'
import { DISCOVER } from '../../net/address.ts'
import { addresses, integer } from './values.ts'

export const slotCount = integer(1, 1024)

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`
}

export function reporting(command: Command): Command {
  return command.option('--json', 'print the result as JSON')
}

export function connecting(command: Command): Command {
  return command
    .option(
      '--peer <host:port,...>',
      'peers to go through (default: MRPEER_PEER, else the peers of this home)',
      addresses,
    )
    .addOption(discoverOption())
}

export function discoverOption(): Option {
  return new Option(
    '--discover',
    'find the cluster on the local network, as MRPEER_PEER=discover does',
  ).implies({ peer: [DISCOVER] })
}

/** A command that asks a cluster and reports the answer. */
export function clusterCommand(parent: Command, usage: string, description: string): Command {
  return reporting(connecting(parent.command(usage).description(description)))
}

/** An action whose code is loaded when it runs, so that no command pays for another's imports. */
export function lazy<Name extends string, Args extends unknown[]>(
  load: () => Promise<Record<NoInfer<Name>, (...args: Args) => Promise<void>>>,
  name: Name,
): (...args: Args) => Promise<void> {
  return async (...args) => (await load())[name](...args)
}
