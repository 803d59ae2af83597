// Small packages of the kinds that cannot be bundled, and projects that have them installed.

import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'

/** A module that exports `add`, of two 32-bit integers. */
export const ADD_WASM = Buffer.from(
  ['0061736d01000000', '01070160027f7f017f', '03020100', '070701036164640000', '0a09010700200020016a0b'].join(
    '',
  ),
  'hex',
)

/** Each value is a file's contents, JSON, or `{ link }`. */
export function writeTree(dir, files) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(dir, name)
    mkdirSync(dirname(path), { recursive: true })
    if (typeof content === 'string' || Buffer.isBuffer(content)) writeFileSync(path, content)
    else if (content.link) symlinkSync(content.link, path)
    else writeFileSync(path, JSON.stringify(content))
  }
  return dir
}

/** The files of a package, for `writeTree`. */
export function packageAt(folder, files, manifest = {}) {
  const name = folder.split('node_modules/').at(-1)
  const all = { 'package.json': { name, ...manifest }, ...files }
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`${folder}/${path}`, content]))
}

export const installed = (name, files, manifest) => packageAt(`node_modules/${name}`, files, manifest)

/** It reads its data only when it is called. */
export const wordsFiles = (word = 'hello') => ({
  'index.js': "exports.word = () => require('fs').readFileSync(__dirname + '/data/word.txt', 'utf8')",
  'data/word.txt': word,
})

/** An ES module that awaits its WebAssembly. */
export const ADDER = installed(
  'adder',
  {
    'index.js': `import { readFile } from 'node:fs/promises'
      const { instance } = await WebAssembly.instantiate(await readFile(new URL('add.wasm', import.meta.url)))
      export const { add } = instance.exports
      export default 'adder'`,
    'add.wasm': ADD_WASM,
  },
  { type: 'module', exports: { import: './index.js' } },
)

/** The start of a shared library for Linux, and then a table of strings. */
export function elf(cpu, ...strings) {
  const header = Buffer.alloc(64)
  header.write('\x7fELF\x02\x01', 'latin1')
  header.writeUInt16LE({ x64: 62, arm64: 183, s390x: 22 }[cpu], 18)
  return Buffer.concat([header, Buffer.from(`${strings.join('\0')}\0`)])
}
