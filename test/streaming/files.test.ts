import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { gzipSync } from 'node:zlib'
import { expect, it } from 'vitest'
import { tar, zip } from './archives.ts'
import { node, streamer } from './harness.ts'

const { box, stream } = streamer()
const reading = (...paths) => [
  '-mapper',
  node(`console.log('${paths}'.split(',').map((path) => fs.readFileSync(path)).join())`),
]

it('runs a shipped script that has no exec bit, beside its modules, and leaves the original alone', async () => {
  const script = box.write('code/map.cjs', `#!${process.execPath}\nconsole.log(require('./word.cjs'))`)
  const helper = box.write('elsewhere/other.cjs', `module.exports = 'found'`)
  const { mode } = statSync(script)
  for (const mapper of ['map.cjs', './map.cjs', script]) {
    expect(
      (await stream('', ['-file', script, '-files', `${helper}#word.cjs`, '-mapper', mapper])).text,
    ).toBe('found\t\n')
  }
  expect(statSync(script).mode).toBe(mode)
})

it('ships folders, and files of one name under their aliases', async () => {
  const files = [
    `${box.write('x/same', 'x')}#one`,
    `file://${box.write('y/deep/same', 'y')}#two`,
    box.path('y'),
  ]
  expect((await stream('', ['-files', files.join(), ...reading('one', 'two', 'y/deep/same')])).text).toBe(
    'x,y,y\t\n',
  )
})

it('gives a script with no #! line to the shell', async () => {
  expect((await stream('', ['-file', box.write('bare.sh', 'echo hi'), '-mapper', 'bare.sh'])).text).toBe(
    'hi\t\n',
  )
})

it('fails a job that writes to a file that its tasks share, and leaves the original alone', async () => {
  const mapper = node(`fs.chmodSync('seen', 0o644); fs.appendFileSync('seen', 'more')`)
  const { error } = await stream('', ['-file', box.write('seen', 'first'), '-mapper', mapper])
  expect(error).toContain('A script wrote to seen, which tasks share')
  expect(box.read('seen')).toBe('first')
})

it('gives each task a folder of its own', async () => {
  const mapper = node(`console.log(fs.readdirSync('.').length); fs.writeFileSync('litter', '')`)
  expect((await stream({ a: '', b: '', c: '' }, ['-mapper', mapper])).text).toBe('0\t\n'.repeat(3))
})

it('unpacks archives under their names or aliases, for tasks that race', async () => {
  const members = [
    ['./', '', '5'],
    ['soft', '', '2', 'dir/a'],
    ['dir/a', 'A'],
    ['hard', '', '1', 'dir/a'],
    ['././@LongLink', 'long-name', 'L'],
    ['cut', 'B'],
    ['pax', '17 path=pax-name\n', 'x'],
    ['cut', 'C'],
  ]
  const archives = [
    box.write('a.tar', tar(members)),
    `${box.write('b.tgz', gzipSync(tar(members)))}#b`,
    `${box.write(
      'c.zip',
      zip([
        ['dir/', ''],
        ['dir/z', 'Z'],
      ]),
    )}#c`,
  ]
  const words = [
    '-archives',
    archives.join(),
    ...reading('a.tar/soft', 'b/hard', 'b/long-name', 'b/pax-name', 'c/dir/z'),
  ]
  expect((await stream({ a: '', b: '', c: '' }, words)).text).toBe('A,A,B,C,Z\t\n'.repeat(3))
})

const outside = box.path('outside')
const upAndOut = `${'../'.repeat(10)}${outside}`
it.each([
  ['climbing.tar', tar([[`${upAndOut}/x`, 'x']]), 'lies outside its folder'],
  ['absolute.tar', tar([[`${outside}/x`, 'x']]), 'lies outside its folder'],
  ['climbing.zip', zip([[`${upAndOut}/x`, 'x']]), 'lies outside its folder'],
  ['hard.tar', tar([['x', '', '1', '../x']]), 'lies outside its folder'],
  [
    'through.tar',
    tar([
      ['door', '', '2', outside],
      ['door/x', 'x'],
    ]),
    'cannot be unpacked',
  ],
  [
    'twice.tar',
    tar([
      ['door', '', '2', outside],
      ['door/x', '', '2', 'y'],
    ]),
    'cannot be unpacked',
  ],
  ['short.tar', tar([['x', 'x'.repeat(600)]]).subarray(0, 1024), 'cut short'],
  ['between.tar', tar([['x', '\0'.repeat(512)]]).subarray(0, 1024), 'no end marker'],
  ['empty.tar', '', 'no end marker'],
  ['unchecked.tgz', gzipSync(tar([['x', 'x']])).subarray(0, -4), 'unexpected end of file'],
  ['fifo.tar', tar([['x', '', '6']]), 'x is not a plain file'],
  [
    'sparse.tar',
    tar([
      ['pax', '22 GNU.sparse.major=1\n', 'x'],
      ['x', 'x'],
    ]),
    'x is not a plain file',
  ],
  ['changed.zip', zip([['x', 'x', 1]]), 'x does not match its checksum'],
  ['short.zip', zip([['x', 'x']]).subarray(0, 40), 'cut short or not a zip file'],
  ['text.tgz', 'hello', 'The archive text.tgz cannot be unpacked'],
])('refuses %s, and writes nothing outside', async (name, bytes, why) => {
  mkdirSync(outside, { recursive: true })
  const { error, dir } = await stream('', ['-archives', box.write(name, bytes), ...reading('x')])
  expect(error).toContain(why)
  expect([readdirSync(outside), existsSync(`${dir}/out`)]).toEqual([[], false])
})
