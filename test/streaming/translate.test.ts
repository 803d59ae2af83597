import { expect, it } from 'vitest'
import { fromBundle } from '../../jobs/streaming/spec.ts'
import { translate } from '../../node/cli/streaming/translate.ts'
import { sandbox } from '../e2e/fixtures.ts'

const JOB = '-input in -output out -mapper cat'
const COMPARATOR =
  '-D mapred.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator'

function translated(line) {
  const { options, ...rest } = translate(line.split(' '))
  return { ...rest, ...options, job: fromBundle(options.prebuilt.bundle) }
}

it.each([
  ['', { reducers: 1, backupTasks: true, ignored: [], job: { timeoutMs: 600_000, ignoresExitCode: false } }],
  ['-input a b -input c,d/{e,f}*', { input: ['in', 'a', 'b', 'c', 'd/{e,f}*'] }],
  ['-input s3a://b/k,file:/x,mr:/y', { input: ['in', 's3://b/k', 'file:///x', 'mr:/y'] }],
  ['-Dmapred.reduce.tasks=3', { reducers: 3 }],
  ['-D mapreduce.job.reduces=3 -jobconf mapred.reduce.tasks=4', { reducers: 4 }],
  ['-numReduceTasks 2 -D mapreduce.job.reduces=3', { reducers: 2 }],
  ['-numReduceTasks 2 -reducer NONE', { reducers: 0 }],
  ['-D stream.map.input.ignoreKey=true', { ignored: [] }],
  ['-inputformat KeyValueTextInputFormat -D stream.map.input.ignoreKey=false', { ignored: [] }],
  ['-reducer Aggregate', { job: { reducer: 'aggregate' } }],
  [
    '-D mapred.map.max.attempts=1 -D mapreduce.reduce.speculative=FALSE',
    { maxAttempts: 1, backupTasks: false },
  ],
  ['-D mapred.job.priority=VERY_HIGH -background', { priority: 2, inBackground: true }],
  ['-D mapreduce.job.priority=7', { priority: 7 }],
  [
    '-verbose -D mapred.child.java.opts=-Xmx1g -D mine=1 -D mapred.text.key.comparator.options=-n -io text',
    { ignored: ['-verbose', 'mapred.child.java.opts', 'mapred.text.key.comparator.options', '-io'] },
  ],
])('reads %j', (more, expected) => {
  expect(translated(`${JOB} ${more}`.trim())).toMatchObject(expected)
})

it.each(['-file', '-cacheFile', '-cacheArchive'])('%s takes every word up to the next flag', (flag) => {
  const box = sandbox()
  const [a, b] = ['a.zip', 'b.zip'].map((name) => box.write(name, ''))
  const archive = flag === '-cacheArchive' ? 'zip' : undefined
  const { shipped } = translated(`${flag} ${a} ${b}#other ${JOB}`).job
  expect(shipped.map(({ path, archive }) => [path, archive])).toEqual([
    ['a.zip', archive],
    ['other', archive],
  ])
})

it.each([
  ...['-cmdenv', '-jobconf', '-D', '-files', '-archives'].map((flag) => [
    `${JOB} ${flag} a=1 b=2`,
    'b=2 follows no flag',
  ]),
  ['-input in -mapper cat', 'both -input and -output'],
  ['-input in -output out', 'Name a command with -mapper'],
  [`${JOB} map.py`, 'map.py follows no flag'],
  [`${JOB} -mapper tac`, '-mapper is given twice'],
  [`${JOB} -reducer`, '-reducer needs a value'],
  [`${JOB} -reduce cat`, 'There is no flag -reduce'],
  [`${JOB} -reducer com.example.Sum`, '-reducer com.example.Sum is not supported'],
  [`${JOB} -numReduceTasks many`, "-numReduceTasks takes a whole number from 0 to 10000, not 'many'"],
  [`${JOB} -partitioner com.example.Mine`, '-partitioner takes HashPartitioner or KeyFieldBasedPartitioner'],
  [`${JOB} -inputformat org.apache.hadoop.mapred.lib.NLineInputFormat`, '-inputformat takes TextInputFormat'],
  [`${JOB} -outputformat SequenceFileOutputFormat`, '-outputformat takes TextOutputFormat'],
  [`${JOB} -inputreader StreamXmlRecord,begin=a`, '-inputreader is not supported'],
  [`${JOB} -io typedbytes`, '-io is not supported'],
  [`${JOB} -input hdfs:///logs`, 'hdfs:///logs is in HDFS'],
  [`${JOB} -fs hdfs://alpha`, '-fs is not supported'],
  [`${JOB} -cmdenv NAME`, '-cmdenv takes NAME=VALUE'],
  [`${JOB} -files absent.py`, 'There is no file absent.py'],
  [`${JOB} -files s3://bucket/map.py`, 's3://bucket/map.py is not on this machine'],
  [`${JOB} -files README.md#../x`, 'must be a plain name'],
  [`${JOB} -files README.md#x,package.json#x`, 'would both be x'],
  [`${JOB} -archives README.md`, 'README.md is not a .zip'],
  [`${JOB} ${COMPARATOR} -D mapred.text.key.comparator.options=-k2,2g`, "not '-k2,2g'"],
  [`${JOB} -D mapred.output.compress=true -D mapred.output.compression.codec=BZip2Codec`, "not 'BZip2Codec'"],
  [`${JOB} -inputformat KeyValueTextInputFormat -D stream.map.input.ignoreKey=true`, 'have the mapper drop'],
  ...[
    'mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs=true',
    'stream.addenvironment=A=1',
    'stream.reduce.output=rawbytes',
    'stream.map.input.ignoreKey=false',
    'mapred.max.map.failures.percent=5',
    'mapreduce.map.skip.maxrecords=1',
    'mapred.skip.map.max.skip.records=1',
    'mapreduce.job.output.group.comparator.class=Mine',
    'mapreduce.input.pathFilter.class=Mine',
    'mapreduce.input.linerecordreader.line.maxlength=10',
    'mapreduce.map.env=A=1',
    'fs.s3a.endpoint=localhost',
  ].map((property) => [`${JOB} -D ${property}`, `${property.split('=')[0]} is not supported; `]),
])('refuses %j', (line, message) => {
  expect(() => translated(line)).toThrow(
    expect.objectContaining({ code: 'USAGE', message: expect.stringContaining(message) }),
  )
})
