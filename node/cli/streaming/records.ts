// The properties that say how records are cut, ordered, shared out and written, with Hadoop's defaults.

import type { Cut, KeyFields, KeySpec, StreamingJob } from '../../../jobs/streaming/spec.ts'
import { usage } from '../../errors.ts'
import type { Properties } from './properties.ts'

const TAB = '\t'

export function inputOf(
  properties: Properties,
): Pick<StreamingJob, 'maps' | 'minSplitBytes' | 'delimiter' | 'inputCut'> {
  // Folders are always read to the bottom.
  properties.boolean('mapreduce.input.fileinputformat.input.dir.recursive')
  const hasKeys = properties.choice('mapred.input.format.class', {
    TextInputFormat: false,
    KeyValueTextInputFormat: true,
  })
  if (properties.boolean('stream.map.input.ignoreKey') === Boolean(hasKeys)) {
    const advice = hasKeys ? 'have the mapper drop the key' : 'mappers get lines without their offsets'
    throw usage(`stream.map.input.ignoreKey is not supported; ${advice}`)
  }
  return {
    maps: properties.integer('mapreduce.job.maps', 0),
    minSplitBytes: properties.integer('mapreduce.input.fileinputformat.split.minsize', 0) ?? 0,
    ...(hasKeys
      ? { inputCut: { separator: keyValueSeparator(properties), fields: 1 } }
      : { delimiter: properties.text('textinputformat.record.delimiter') || undefined }),
  }
}

/** Hadoop heeds only its first character. */
function keyValueSeparator(properties: Properties): string {
  return properties.text('mapreduce.input.keyvaluelinerecordreader.key.value.separator')?.[0] ?? TAB
}

export function protocolOf(properties: Properties, phase: 'map' | 'reduce'): { joiner: string; cut: Cut } {
  return {
    joiner: properties.text(`stream.${phase}.input.field.separator`) ?? TAB,
    cut: {
      separator: properties.text(`stream.${phase}.output.field.separator`) ?? TAB,
      fields: Math.max(properties.integer(`stream.num.${phase}.output.key.fields`, 0) ?? 1, 1),
    },
  }
}

export function partitionerOf(properties: Properties): KeyFields | undefined {
  const choices = { HashPartitioner: false, KeyFieldBasedPartitioner: true }
  if (!properties.choice('mapred.partitioner.class', choices)) return undefined
  const fields = properties.integer('num.key.fields.for.partition', 0)
  const specs =
    fields === undefined
      ? specsOf(properties, 'mapreduce.partition.keypartitioner.options')
      : parseKeySpecs(fields > 0 ? `-k1,${fields}` : '')
  return keyFields(properties, specs)
}

export function comparatorOf(properties: Properties): KeyFields | undefined {
  const choices = { KeyFieldBasedComparator: true, Text$Comparator: false }
  if (!properties.choice('mapreduce.job.output.key.comparator.class', choices)) return undefined
  return keyFields(properties, specsOf(properties, 'mapreduce.partition.keycomparator.options'))
}

function specsOf(properties: Properties, name: string): KeySpec[] | undefined {
  return properties.parsed(name, "options such as '-k1,1 -k2,2nr', -n, -r or -nr", parseKeySpecs)
}

function keyFields(properties: Properties, specs: KeySpec[] = []): KeyFields {
  return { separator: properties.text('mapreduce.map.output.key.field.separator') || TAB, specs }
}

export function outputOf(properties: Properties, isLazy: boolean): StreamingJob['output'] {
  properties.choice('mapred.output.format.class', { TextOutputFormat: true })
  const codecs = { GzipCodec: 'gz', DefaultCodec: 'deflate', DeflateCodec: 'deflate' } as const
  return {
    joiner: properties.text('mapreduce.output.textoutputformat.separator') ?? TAB,
    isLazy,
    compression: properties.boolean('mapreduce.output.fileoutputformat.compress')
      ? (properties.choice('mapreduce.output.fileoutputformat.compress.codec', codecs) ?? 'deflate')
      : undefined,
  }
}

const KEY = /^-k([1-9]\d*)(?:\.([1-9]\d*))?([nr]*)(?:,(\d+)(?:\.(\d+))?([nr]*))?$/
const GLOBAL = /^-(n|r|nr)$/

/** Options such as `-k1,1 -k2.3nr`, or nothing if they are not that. Hadoop passes over what it cannot read. */
function parseKeySpecs(options: string): KeySpec[] | undefined {
  const words = options.replace(/-k\s+/g, '-k').match(/\S+/g) ?? []
  const globalOrder = words.filter((word) => GLOBAL.test(word)).join('')
  const keys = words.filter((word) => !GLOBAL.test(word))
  if (!keys.every((key) => KEY.test(key))) return undefined
  if (keys.length === 0 && globalOrder) keys.push('-k1')
  return keys.map((key) => {
    const [, startField, startByte = 1, startOrder, endField = 0, endByte = 0, endOrder = ''] =
      KEY.exec(key) ?? []
    const order = startOrder + endOrder || globalOrder
    return {
      startField: Number(startField),
      startByte: Number(startByte),
      endField: Number(endField),
      endByte: Number(endField) === 0 ? 0 : Number(endByte),
      numeric: order.includes('n'),
      reverse: order.includes('r'),
    }
  })
}
