// Hadoop's flags, which have one dash and may take several values, so commander cannot read them.

import { usage } from '../../errors.ts'

const SINGLE = [
  'output',
  'mapper',
  'combiner',
  'reducer',
  'numReduceTasks',
  'partitioner',
  'inputformat',
  'outputformat',
  'io',
  'fs',
  'jt',
  'libjars',
  'mapdebug',
  'reducedebug',
] as const
const REPEATED = ['D', 'files', 'archives', 'cmdenv'] as const
/** These take all the words up to the next flag, as a glob that the shell has expanded. */
const GREEDY = ['input', 'file', 'cacheFile', 'cacheArchive'] as const
const SWITCHES = ['lazyOutput', 'background', 'verbose', 'debug'] as const
const FLAGS = [...SINGLE, ...REPEATED, ...GREEDY, ...SWITCHES]

type Flag = (typeof FLAGS)[number]

const SYNONYMS = new Map([
  ['jobconf', 'D'],
  ['dfs', 'fs'],
])
const REFUSED = new Map([
  ['conf', 'give its properties with -D'],
  ['additionalconfspec', 'give its properties with -D'],
  ['inputreader', 'cut records with -D textinputformat.record.delimiter, or in the mapper'],
  ['tokenCacheFile', 'peers use their own credentials'],
])

export class HadoopFlags {
  private readonly given = new Map<Flag, string[]>()

  constructor(words: string[]) {
    const rest = words.flatMap((word) => (/^-D[^\s=]+=/.test(word) ? ['-D', word.slice(2)] : [word]))
    for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
      const flag = flagOf(word)
      const values = rest.splice(0, valueCount(flag, word, rest))
      const earlier = this.all(flag)
      if (isIn(SINGLE, flag) && earlier.length > 0 && earlier[0] !== values[0]) {
        throw usage(`${word} is given twice, as ${earlier[0]} and ${values[0]}; drop one`)
      }
      this.given.set(flag, [...earlier, ...values])
    }
  }

  has(flag: Flag): boolean {
    return this.given.has(flag)
  }

  one(flag: (typeof SINGLE)[number]): string | undefined {
    return this.all(flag)[0]
  }

  all(flag: Flag): string[] {
    return this.given.get(flag) ?? []
  }

  /** Values that are lists. A comma within a glob's braces is the glob's. */
  listed(...flags: Flag[]): string[] {
    return flags.flatMap((flag) => this.all(flag)).flatMap((list) => list.match(/(?:\{[^}]*\}|[^,])+/g) ?? [])
  }

  /** Values of the form NAME=VALUE. */
  assignments(flag: Flag): [name: string, value: string][] {
    return this.all(flag).map((text) => {
      const at = text.indexOf('=')
      if (at < 1) throw usage(`-${flag} takes NAME=VALUE, not ${text}`)
      return [text.slice(0, at), text.slice(at + 1)]
    })
  }
}

function flagOf(word: string): Flag {
  const [, spelled] = /^--?(.+)$/s.exec(word) ?? []
  if (!spelled) throw usage(`${word} follows no flag; put a command that has arguments in quotes`)
  if (REFUSED.has(spelled)) throw usage(`${word} is not supported; ${REFUSED.get(spelled)}`)
  const flag = FLAGS.find((name) => name === (SYNONYMS.get(spelled) ?? spelled))
  if (!flag) throw usage(`There is no flag ${word}; see mrpeer streaming --help`)
  return flag
}

function valueCount(flag: Flag, word: string, rest: string[]): number {
  if (isIn(SWITCHES, flag)) return 0
  const nextFlag = rest.findIndex((next) => /^-./.test(next))
  const available = nextFlag < 0 ? rest.length : nextFlag
  if (available === 0 || rest[0].trim() === '') throw usage(`${word} needs a value`)
  return isIn(GREEDY, flag) ? available : 1
}

function isIn(flags: readonly Flag[], flag: Flag): boolean {
  return flags.includes(flag)
}
