import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { deflateSync, gunzipSync, gzipSync, inflateSync } from 'node:zlib'
import { describe, expect, it } from 'vitest'
import { ROOT } from '../support/sandbox.ts'
import { countWords, makeText } from '../support/words.ts'
import { CAT, defines, ECHO, node, streamer } from './harness.ts'

const { stream } = streamer()
const LINES = `fs.readFileSync(0, 'utf8').split('\\n').slice(0, -1)`
const WORDS = node(`for (const line of ${LINES}) console.log(line.replaceAll(' ', '\\t1\\n') + '\\t1')`)
/** Sums neighbours, and so is right only if its input is in order. */
const SUM = node(`
  const sums = []
  for (const [key, count] of ${LINES}.map((line) => line.split('\\t'))) {
    if (sums.at(-1)?.[0] !== key) sums.push([key, 0])
    sums.at(-1)[1] += Number(count)
  }
  for (const sum of sums) console.log(sum.join('\\t'))
  console.error('reporter:counter:sum,' + process.env.mapreduce_task_ismap + ',1')`)
const ENV = node('console.log(JSON.stringify(process.env))')
const sorted = (text) => text.split('\n').slice(0, -1).sort()

describe('records', () => {
  const texts = { 'a.txt': makeText(1, 3000), 'b.gz': makeText(2, 500), 'c.deflate': makeText(3, 500) }
  const input = { ...texts, 'b.gz': gzipSync(texts['b.gz']), 'c.deflate': deflateSync(texts['c.deflate']) }

  it.each([[[]], [['-combiner', SUM]]])(
    'count words through splits, spills and merges, with %j',
    async (more) => {
      const words = ['-mapper', WORDS, '-reducer', SUM, '-numReduceTasks', '2', ...more]
      const { text, counters, maps } = await stream(input, words, { splitBytes: 60_000, memoryBytes: 32_768 })
      expect(sorted(text)).toEqual(countWords(Object.values(texts)))
      expect(maps.total).toBe(4)
      expect(counters).toMatchObject({
        'mrpeer.map.records.in': 4000,
        'mrpeer.map.records.out': 32_000,
        'mrpeer.output.records': 500,
        'sum.false': 2,
      })
      expect(counters['sum.true']).toBe(more.length > 0 ? 4 : undefined)
    },
  )

  it('reach a reducer as key TAB value, in the order of their bytes', async () => {
    const bytes = Buffer.from('b\t2\tx\n\xff\t\x00\na!\nb\t1\na\x01\t3\na\x00\t4\na\t5\n\n', 'latin1')
    const { text } = await stream(bytes, ['-mapper', CAT, '-reducer', ECHO])
    expect(JSON.parse(Buffer.from(text, 'latin1').toString())).toBe(
      '\t\na\t5\na\x00\t4\na\x01\t3\na!\t\nb\t1\nb\t2\tx\n\xff\t\x00\n',
    )
  })

  it("are cut and joined by each phase's own separators", async () => {
    const properties = defines({
      'stream.map.output.field.separator': '::',
      'stream.num.map.output.key.fields': 2,
      'stream.reduce.input.field.separator': '=',
      'stream.reduce.output.field.separator': ':',
      'stream.num.reduce.output.key.fields': 3,
      'mapreduce.output.textoutputformat.separator': ' ',
    })
    const { text } = await stream('a::b::c:d::e\nf::g\n', [...properties, '-mapper', CAT, '-reducer', CAT])
    expect(text).toBe('a::b=c d::e\nf::g= \n')
  })

  it('keep their order in a map-only job, with a part for each file, even an empty one', async () => {
    const { parts } = await stream({ a: 'z\ny\t1\n', b: '', c: 'x' }, ['-mapper', CAT, '-reducer', 'NONE'])
    expect(parts).toEqual({ 'part-00000': 'z\t\ny\t1\n', 'part-00001': '', 'part-00002': 'x\t\n' })
  })

  it('pass as pairs through the identity mapper', async () => {
    const words = [
      '-inputformat',
      'KeyValueTextInputFormat',
      '-mapper',
      'org.apache.hadoop.mapred.lib.IdentityMapper',
    ]
    expect((await stream('b\t1\t2\na\n', words)).text).toBe('a\t\nb\t1\t2\n')
  })
})

describe('input that is not lines', () => {
  it.each([
    ['a Parquet file', readFileSync(join(ROOT, 'test/jobs/formats/parquet/duckdb.parquet'))],
    ['a SequenceFile', 'SEQ\x06\x19org.apache.hadoop.io.Text'],
    ['an Avro file', 'Obj\x01\x04\x16avro.schema'],
    ['an ORC file', 'ORC\x11\0\0'],
    ['gzip data', gzipSync('a\n')],
    ['UTF-16LE text', Buffer.from('\ufeffa\n', 'utf16le')],
  ])('is refused by name: %s', async (kind, bytes) => {
    const { error, dir } = await stream({ '000000_0': Buffer.from(bytes) }, ['-mapper', CAT])
    expect(error).toContain(`${dir}/in/000000_0 is ${kind}`)
  })

  it('is unpacked if its name gives its codec, and refused if that is not read', async () => {
    const sample = (name) => readFileSync(join(ROOT, 'test/jobs/formats/compressed', name))
    const input = { 'a.xz': sample('short.xz'), 'b.snappy': sample('short.hadoop.snappy') }
    const { text } = await stream(input, ['-mapper', CAT])
    expect(text.match(/^row \d+ /gm)).toHaveLength(60)
    expect((await stream({ 'a.lzo': 'x' }, ['-mapper', CAT])).error).toContain('a.lzo is named as LZO data')
  })

  it("is not confused with Hive's text", async () => {
    const { text } = await stream({ a: 'ORCL\x0112\n', b: 'Obj\x011\n' }, ['-mapper', CAT])
    expect(text).toBe('ORCL\x0112\t\nObj\x011\t\n')
  })
})

describe('parts', () => {
  const words = ['-mapper', CAT, '-reducer', node(`console.log(${LINES}.length)`), '-numReduceTasks', '2']

  it('are empty where a reducer has no input, or with -lazyOutput absent', async () => {
    expect((await stream('a\n', words)).parts).toEqual({ 'part-00000': '1\t\n', 'part-00001': '' })
    expect((await stream('a\n', [...words, '-lazyOutput'])).parts).toEqual({ 'part-00000': '1\t\n' })
  })

  it.each([
    ['gz', gunzipSync, { 'mapred.output.compression.codec': 'org.apache.hadoop.io.compress.GzipCodec' }],
    ['deflate', inflateSync, {}],
  ])('are compressed as .%s', async (ending, unpack, codec) => {
    const { dir } = await stream('a\n', [...defines({ 'mapred.output.compress': true, ...codec }), ...words])
    const read = (name) => unpack(readFileSync(join(dir, 'out', `${name}.${ending}`))).toString()
    expect([read('part-00000'), read('part-00001')]).toEqual(['1\t\n', ''])
  })

  it("are joined by what scripts write in their task's output folder", async () => {
    const write = (call) => [
      '-mapper',
      node(`fs.${call}(process.env.mapred_work_output_dir + '/side', 'utf8')`),
    ]
    expect((await stream('', write('writeFileSync'))).parts).toEqual({ 'part-00000': '', side: 'utf8' })
    const folder = node(`fs.mkdirSync(process.env.mapreduce_task_output_dir + '/side')`)
    expect((await stream('', ['-mapper', folder])).error).toContain(
      'side in mapreduce_task_output_dir is not a plain',
    )
  })
})

describe('a script', () => {
  it("finds the job's and the task's properties in its environment, under both names", async () => {
    const properties = defines({ 'my.own-setting': 'a b=c', 'mapred.job.name': 'census' })
    const words = [...properties, '-mapper', ENV, '-numReduceTasks', '0', '-cmdenv', 'GREETING=hello there']
    const { parts, dir, id, name } = await stream('0123456\n89\n', words, { splitBytes: 6 })
    expect(name).toBe('census')
    expect(JSON.parse(parts['part-00001'])).toMatchObject({
      my_own_setting: 'a b=c',
      GREETING: 'hello there',
      mapreduce_job_name: 'census',
      mapreduce_job_id: `job_${id}_0001`,
      mapreduce_job_maps: '2',
      mapred_map_tasks: '2',
      mapreduce_job_reduces: '0',
      mapreduce_map_input_file: `file:${dir}/in/a.txt`,
      map_input_file: `file:${dir}/in/a.txt`,
      mapreduce_map_input_start: '6',
      mapreduce_map_input_length: '5',
      mapred_task_partition: '1',
      mapred_task_is_map: 'true',
      mapreduce_task_id: `task_${id}_0001_m_000001`,
      mapred_task_id: expect.stringMatching(`^attempt_${id}_0001_m_000001_\\d+$`),
    })
  })

  it('is told how many maps there are, and not how many were asked for', async () => {
    const words = ['-mapper', 'cat', '-reducer', ENV, ...defines({ 'mapreduce.job.maps': 1 })]
    const { text } = await stream({ a: 'a\n', b: 'b\n', c: 'c\n' }, words)
    expect(JSON.parse(text).mapreduce_job_maps).toBe('3')
  })

  it('leaves its task process fit for the next task', async () => {
    const input = { a: '', b: '', c: '', d: '' }
    const { text } = await stream(input, ['-mapper', node('console.log(process.ppid)')])
    expect(new Set(sorted(text)).size).toBeLessThanOrEqual(2)
  })

  it('gets its arguments with no shell between', async () => {
    const mapper = `${node('console.log(JSON.stringify(process.argv.slice(1)))')} $HOME * | 'a "b'  c"d e"`
    const { text } = await stream('', ['-mapper', mapper, '-reducer', 'NONE'])
    expect(JSON.parse(text)).toEqual(['$HOME', '*', '|', 'a "b', 'c', 'd e'])
  })

  it('counts and reports on stderr, and the rest of that is logged', async () => {
    const said = [
      'counter:g,n,5',
      'counter:g,n,-2\\r',
      'counter:g,n,x',
      'status:half',
      'status:half',
      'counter:g,m,1',
    ]
    const mapper = node(
      `process.stderr.write('plain\\n${said.map((line) => `reporter:${line}`).join('\\n')}')`,
    )
    const { counters, log } = await stream('', ['-mapper', mapper])
    expect(counters).toMatchObject({ 'g.n': 3, 'g.m': 1 })
    expect(log).toBe('plain\nreporter:counter:g,n,x\nreporter:status:half\n')
  })

  it('may open its streams by name, even after its input has ended', async () => {
    const mapper = node(`
      fs.readFileSync(0)
      fs.writeFileSync('/dev/stdout', fs.readFileSync('/dev/stdin') + 'out')
      fs.writeFileSync('/dev/stderr', 'err')`)
    expect(await stream('a\n', ['-mapper', mapper])).toMatchObject({ text: 'out\t\n', log: 'err\n' })
  })
})

it.each([
  ['word\t1\n', "a key is FUNCTION:ID, but the mapper gave 'word'"],
  [
    'LongValueSum:a\t1.5\n',
    "The key 'LongValueSum:a' takes a 64-bit whole number, but the mapper gave it '1.5'",
  ],
])('aggregate names what is wrong with %j', async (input, message) => {
  expect((await stream(input, ['-mapper', CAT, '-reducer', 'aggregate'])).error).toContain(message)
})
