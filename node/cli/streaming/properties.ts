// The -D properties. Whichever of Hadoop's own are never asked for are then refused or noted.

import { OLD_NAMES } from '../../../jobs/streaming/old-names.ts'
import { usage } from '../../errors.ts'

const NEW_NAMES = new Map([...OLD_NAMES].map(([name, oldName]) => [oldName, name]))
const HADOOPS_OWN = /^(mapred|mapreduce|stream|yarn|hadoop|dfs|fs|io|ipc)\./

/** What would change a job's result: the names, the way out, and the values that change nothing. */
const UNSUPPORTED: [names: RegExp, advice: string, harmless?: RegExp][] = [
  [/^stream\.(map|reduce)\.(input|output)$/, 'scripts read and write only text', /^text$/i],
  [/^stream\.\w+\.streamprocessor$/, 'name commands with -mapper, -combiner and -reducer'],
  [/^stream\.recordreader\./, 'cut records with textinputformat.record.delimiter, or in the mapper'],
  [/\.(group\.comparator|groupfn)\.class$/, 'group in the reducer, which gets whole keys'],
  [/^(mapred|mapreduce|stream)\..*\.class$/, 'there is no Java here', /^org\.apache\.hadoop\.io\.Text$/],
  [/^mapred(uce)?\..*failures\.(max)?percent$/, 'a job succeeds only if all of its tasks do', /^0$/],
  [
    /^mapred(uce)?\..*skip\.(.*max|on$)|\.skiprecords$/,
    'have the script pass over bad records',
    /^(0|false)$/i,
  ],
  [/linerecordreader\.(line\.)?maxlength$/, 'have the mapper pass over long lines'],
  [/^mapreduce\.input\.fileinputformat\.inputdir$/, 'name the input with -input'],
  [/\.nonrecursive\.ignore\.subdirs$/, 'folders are read to the bottom, so name the files', /^false$/i],
  [/^stream\.addenvironment$/, 'use -cmdenv'],
  [/^(tmp|mapred\.cache\.|mapreduce\.job\.cache\.)(files|archives)$/, 'use -files or -archives'],
  [/^(mapred\.((map|reduce)\.)?child|mapreduce\.(map|reduce))\.env(\.|$)/, 'use -cmdenv'],
  [
    /^fs\.(defaultFS|default\.name)$/,
    'write each path in full, as mr:/path or s3://bucket/path',
    /^(local$|file:)/,
  ],
  [
    /^fs\.s3[an]?\..*(endpoint|key|token|credentials|encryption)/i,
    "S3 is reached with each peer's AWS settings",
  ],
]

export class Properties {
  private readonly values = new Map<string, { spelled: string; value: string }>()
  private readonly asked = new Set<string>()

  /** Of two for one property, the later holds. */
  constructor(assignments: [name: string, value: string][]) {
    for (const [spelled, value] of assignments)
      this.values.set(NEW_NAMES.get(spelled) ?? spelled, { spelled, value })
  }

  /** For a flag that stands for a property, if it was given. Messages then name the flag. */
  override(name: string, value: string | undefined, flag: string): void {
    if (value !== undefined) this.values.set(name, { spelled: flag, value })
  }

  text(name: string): string | undefined {
    this.asked.add(name)
    return this.values.get(name)?.value
  }

  /** `parse` gives nothing for a value that is not what is `expected`. */
  parsed<Value>(
    name: string,
    expected: string,
    parse: (text: string) => Value | undefined,
  ): Value | undefined {
    const text = this.text(name)
    if (text === undefined) return undefined
    const value = parse(text.trim())
    if (value === undefined) throw usage(`${this.values.get(name)?.spelled} takes ${expected}, not '${text}'`)
    return value
  }

  integer(name: string, least: number, most = Infinity): number | undefined {
    const expected = `a whole number from ${least}${most < Infinity ? ` to ${most}` : ''}`
    return this.parsed(name, expected, (text) =>
      /^\+?\d{1,20}$/.test(text) && Number(text) >= least && Number(text) <= most ? Number(text) : undefined,
    )
  }

  boolean(name: string): boolean | undefined {
    return this.choice(name, { true: true, false: false })
  }

  /** A class may be named with its package or without. */
  choice<Value>(name: string, choices: Record<string, Value>): Value | undefined {
    return this.parsed(name, Object.keys(choices).join(' or '), (text) => {
      const chosen = withoutPackage(text).toLowerCase()
      return Object.entries(choices).find(([choice]) => choice.toLowerCase() === chosen)?.[1]
    })
  }

  entries(): [name: string, value: string][] {
    return [...this.values].map(([name, { value }]) => [name, value])
  }

  /** Once all have been asked for: refuses those that would matter, and names the rest of Hadoop's. */
  ignored(): string[] {
    const unasked = [...this.values].filter(([name]) => !this.asked.has(name))
    for (const [name, { spelled, value }] of unasked) {
      const [, advice, harmless] = UNSUPPORTED.find(([names]) => names.test(name)) ?? []
      if (advice && !harmless?.test(value.trim())) throw usage(`${spelled} is not supported; ${advice}`)
    }
    return unasked.filter(([name]) => HADOOPS_OWN.test(name)).map(([, { spelled }]) => spelled)
  }
}

export function withoutPackage(className: string): string {
  return className.replace(/^org\.apache\.hadoop\.([a-z]+\.)*/, '')
}
