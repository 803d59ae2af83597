// Applies random edits to a program and its input. After each, an incremental run must give what a full run gives.

import assert from 'node:assert/strict'
import { appendFileSync, readdirSync, renameSync, rmSync, statSync, truncateSync, utimesSync } from 'node:fs'
import { basename, dirname } from 'node:path'
import { Random } from '../../election/random.ts'

const KNOBS = 5
/** The smaller makes enough maps for subtotals. */
const SPLIT_BYTES = [400, 5000]
/** The other built-in counters measure work, which depends on the splits. */
const EXACT_COUNTER = /^(?!mrpeer\.)|^mrpeer\.output\.records$/

export class Workshop {
  knobs = Array(KNOBS).fill(0)
  extra = 0
  history = []
  reused = 0

  constructor(box, client, program, seed) {
    Object.assign(this, { box, client, program, random: new Random(`${program.name} ${seed}`) })
    this.splitBytes = SPLIT_BYTES[(seed + program.name.length) % 2]
    for (const folder of ['a', 'a', 'b']) this.add(folder)
    box.write('side.txt', 'k0')
    this.writeCode()
  }

  edits = {
    add: () => this.add(this.random.below(2) ? 'a' : 'b'),
    remove: (file) => readdirSync(dirname(file)).length > 1 && rmSync(file),
    rename: (file) => renameSync(file, `${dirname(file)}/${this.random.id()}.txt`),
    replace: (file) => this.box.write(file, this.text()),
    append: (file) => appendFileSync(file, this.text(30)),
    'append half a line': (file) => appendFileSync(file, `k${this.random.below(40)},4`),
    truncate: (file) => truncateSync(file, 1 + this.random.below(statSync(file).size)),
    'edit with the same size and time': (file) => {
      const { atime, mtimeMs } = statSync(file)
      const text = this.box.read(file)
      const at = this.random.below(text.length)
      this.box.write(file, `${text.slice(0, at)}${text[at] === ',' ? '7' : ','}${text.slice(at + 1)}`)
      utimesSync(file, atime, mtimeMs / 1000)
    },
    touch: (file) => utimesSync(file, new Date(), new Date()),
    code: () => this.turnKnob(),
    'more code': () => this.turnKnob(),
    parameter: () => this.extra++,
    'side file': () => this.box.write('side.txt', `k${this.random.below(10)}`),
    'damage to what is kept': () => {
      for (const file of this.random.sample(this.filesIn('home/reuse'), 4))
        this.random.below(2) ? rmSync(file) : this.box.write(file, Buffer.alloc(statSync(file).size, 1))
    },
  }

  async editAndCompare() {
    for (const name of this.history.length === 0 ? [] : this.random.sample(Object.keys(this.edits), 2)) {
      this.edits[name](this.random.sample(this.filesIn('in'), 1)[0])
      this.history.push(name)
    }
    this.history.push('run')
    const [incremental, full] = await Promise.all(
      [true, false].map((isIncremental) => this.run(isIncremental)),
    )
    assert.deepEqual(incremental, full, `${this.program.name} differs after: ${this.history.join(', ')}`)
  }

  async run(incremental) {
    const { box, program, extra } = this
    const output = box.path(incremental ? 'incremental' : 'full')
    const options = program.name.endsWith('.sql')
      ? { params: { extra, a: box.path('in/a'), b: box.path('in/b') }, format: 'jsonl' }
      : { params: { extra }, input: box.path('in'), files: [box.path('side.txt')] }
    const common = { output, overwrite: true, incremental, splitBytes: this.splitBytes }
    const { error, counters } = await this.client.run(box.path(program.name), { ...options, ...common })
    assert.equal(error, undefined)
    this.reused += counters['mrpeer.tasks.reused'] ?? 0
    return {
      counters: Object.entries(counters).filter(([name]) => EXACT_COUNTER.test(name)),
      lines: this.linesIn(output),
    }
  }

  /** By folder and kind of file, since the two runs may have different numbers of parts. */
  linesIn(output) {
    const kinds = {}
    for (const file of this.filesIn(output)) {
      const kind = `${dirname(file).slice(output.length)} ${basename(file).replace(/\d+/, '')}`
      const lines = this.box.read(file).split('\n').filter(Boolean)
      kinds[kind] = [...(kinds[kind] ?? []), ...lines.filter((line) => !line.startsWith('key,'))]
    }
    for (const [kind, lines] of Object.entries(kinds))
      if (!this.program.isOrdered && !kind.startsWith('/sorted')) lines.sort()
    return kinds
  }

  filesIn(folder) {
    const paths = readdirSync(this.box.path(folder), { recursive: true }).map((name) =>
      this.box.path(folder, name),
    )
    return paths.filter((path) => statSync(path).isFile()).sort()
  }

  add(folder) {
    this.box.write(`in/${folder}/${this.random.id()}.txt`, this.text())
  }

  text(mostLines = 1500) {
    const line = () => `k${this.random.below(40)},${this.random.below(100_000)}\n`
    return Array.from({ length: 1 + this.random.below(mostLines) }, line).join('')
  }

  turnKnob() {
    this.knobs[this.random.below(KNOBS)] = this.random.below(3)
    this.writeCode()
  }

  writeCode() {
    for (const [name, text] of Object.entries(this.program.files(this.knobs))) this.box.write(name, text)
  }
}
