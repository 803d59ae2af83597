// npm run sim -- [--seeds COUNT] [--from SEED] [--election-only | --sharing | --holders | --guests | --discovery | --spreading] [--bail] [--trace]
import { setImmediate } from 'node:timers/promises'
import { parseArgs } from 'node:util'
import { simulateDiscovery } from './discovery.ts'
import { simulateHolders } from './holders.ts'
import { Ledger } from './ledger.ts'
import { MapReduce } from './mapreduce/application.ts'
import { MapReduceWithGuests } from './mapreduce/guests.ts'
import { simulateSharing } from './sharing.ts'
import { simulate } from './simulate.ts'
import { simulateSpreading } from './spreading.ts'

const { values } = parseArgs({
  options: {
    seeds: { type: 'string', default: '1000' },
    from: { type: 'string', default: '1' },
    'election-only': { type: 'boolean' },
    sharing: { type: 'boolean' },
    holders: { type: 'boolean' },
    spreading: { type: 'boolean' },
    discovery: { type: 'boolean' },
    guests: { type: 'boolean' },
    bail: { type: 'boolean' },
    trace: { type: 'boolean' },
  },
})
const [first, count] = [Number(values.from), Number(values.seeds)]
const Application = values['election-only'] ? Ledger : values.guests ? MapReduceWithGuests : MapReduce

async function main() {
  let failures = 0
  for (let seed = first; seed < first + count; seed++) {
    try {
      if (values.sharing) simulateSharing(seed)
      else if (values.holders) simulateHolders(seed)
      else if (values.spreading) simulateSpreading(seed)
      else if (values.discovery) simulateDiscovery(seed, values.trace ? console.log : undefined)
      else simulate(seed, (world) => new Application(world), values.trace ? console.log : undefined)
    } catch (error) {
      failures++
      console.error(values.trace ? error : (error as Error).message)
      if (values.bail) process.exit(1)
    }
    // Even zlib's synchronous calls keep their buffers until the event loop turns.
    await setImmediate()
  }
  console.log(`${count - failures} of ${count} seeds passed`)
  process.exitCode = failures > 0 ? 1 : 0
}

void main()
