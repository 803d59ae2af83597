// The files that go with a job, each under its path in the scripts' working folder.

import { readdirSync, realpathSync, statSync } from 'node:fs'
import { basename, isAbsolute, join, normalize, resolve } from 'node:path'
import type { Argv, Shipped } from '../../../jobs/streaming/spec.ts'
import { usage } from '../../errors.ts'
import type { HadoopFlags } from './flags.ts'

const ARCHIVES: [ending: RegExp, Shipped['archive']][] = [
  [/\.(zip|jar)$/i, 'zip'],
  [/\.tar$/i, 'tar'],
  [/\.(tar\.gz|tgz)$/i, 'tgz'],
]
/** Each is an entry in the cluster's log, and a link for every task to make. */
const MAX_FILES = 2000

export class Shipment {
  private readonly items = new Map<string, { source: string; archive?: Shipped['archive'] }>()

  constructor(flags: HadoopFlags) {
    for (const text of [...flags.all('file'), ...flags.listed('files', 'cacheFile')])
      this.add(...located(text))
    for (const text of flags.listed('archives', 'cacheArchive')) {
      const [path, source] = located(text)
      const [, archive] = ARCHIVES.find(([ending]) => ending.test(source)) ?? []
      if (!archive || !isFile(source)) throw usage(`${text} is not a .zip, .jar, .tar, .tar.gz or .tgz file`)
      this.add(path, source, archive)
    }
  }

  /**
   * The command as a task will run it. A program that is shipped goes by its name there. A word that names a
   * file under this folder ships it, since Hadoop's local mode would have found it in place. It needs a dot
   * or a slash, so that a file that happens to be called `sort` is not run.
   */
  adopt([program, ...args]: Argv): Argv {
    const source = isFile(program) && !this.covers(program) && realpathSync(program)
    const [shippedAs] = [...this.items].find(([, item]) => item.source === source) ?? []
    const argv = [shippedAs ?? program, ...args]
    for (const word of argv.filter((word) => /[./]/.test(word) && isFile(word)).map(normalize)) {
      const isBelow = !isAbsolute(word) && !word.startsWith('../')
      if (isBelow && !this.covers(word)) this.add(word, realpathSync(word))
    }
    return argv
  }

  shipped(): Shipped[] {
    return [...this.items].map(([path, { archive }], index) => ({ path, archive, sideFile: String(index) }))
  }

  sideFiles(): [name: string, path: string][] {
    return [...this.items.values()].map(({ source }, index) => [String(index), source])
  }

  private covers(word: string): boolean {
    const path = normalize(word)
    return this.items.has(path) || this.items.has(path.split('/')[0])
  }

  private add(path: string, source: string, archive?: Shipped['archive']): void {
    if (!isFile(source)) {
      for (const name of readdirSync(source).sort()) this.add(join(path, name), existing(join(source, name)))
      return
    }
    const rival = this.items.get(path)
    if (rival && (rival.source !== source || rival.archive !== archive)) {
      throw usage(`${rival.source} and ${source} would both be ${path}; rename one with #alias`)
    }
    if (this.items.set(path, { source, archive }).size > MAX_FILES) {
      throw usage(`A job ships at most ${MAX_FILES} files; pack them, and use -archives`)
    }
  }
}

/** From `path` or `path#alias`. */
function located(text: string): [name: string, source: string] {
  const [, path, alias] = /^(?:file:(?:\/\/)?)?(.*?)(?:#([^#]*))?$/s.exec(text) ?? []
  if (/^(mr:|\w+:\/\/)/.test(path)) throw usage(`${path} is not on this machine; fetch it, and ship the copy`)
  const name = alias || basename(resolve(path))
  if (!/^(?!\.\.?$)[^/]+$/.test(name)) throw usage(`The alias in ${text} must be a plain name`)
  return [name, existing(path)]
}

function existing(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (stats?.isFile() || stats?.isDirectory()) return realpathSync(path)
  throw usage(`There is no file ${path} to ship`)
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile()
  } catch {
    // Any word of a command comes here, even one too long to be a name.
    return false
  }
}
