// What -mapper, -combiner and -reducer name.

import type { Argv, StreamingJob } from '../../../jobs/streaming/spec.ts'
import { usage } from '../../errors.ts'
import type { HadoopFlags } from './flags.ts'
import { withoutPackage } from './properties.ts'
import type { Shipment } from './shipment.ts'

const JAVA_CLASS = /^([a-z]\w*\.){2,}[A-Z][\w$]*$/
/** As in Hadoop, a quote also ends the word before it, and nothing is escaped. */
const WORD = /'([^']*)'?|"([^"]*)"?|([^ '"]+)/g

export function commandsOf(
  flags: HadoopFlags,
  reducers: number,
  shipment: Shipment,
): Pick<StreamingJob, 'mapper' | 'combiner' | 'reducer'> {
  const command = (flag: 'mapper' | 'combiner' | 'reducer'): Argv | undefined => {
    const text = flags.one(flag)
    if (text === undefined || /^Identity(Mapper|Reducer)$/.test(withoutPackage(text))) return undefined
    if (JAVA_CLASS.test(text))
      throw usage(`-${flag} ${text} is not supported; there is no Java here, so name a command`)
    const argv = splitCommand(text)
    if (argv.length === 0) throw usage(`-${flag} needs a command`)
    return shipment.adopt(argv)
  }
  const mapper = command('mapper')
  if (reducers === 0) return { mapper }
  if (/^(aggregate|ValueAggregatorReducer)$/i.test(withoutPackage(flags.one('reducer') ?? ''))) {
    return { mapper, reducer: 'aggregate' }
  }
  return { mapper, combiner: command('combiner'), reducer: command('reducer') }
}

function splitCommand(text: string): Argv {
  return [...text.matchAll(WORD)].map(([, single, double, bare]) => single ?? double ?? bare).filter(Boolean)
}
