// Scripts that fail or misbehave.

import { existsSync } from 'node:fs'
import { describe, expect, it } from 'vitest'
import { until } from '../support/sandbox.ts'
import { CAT, defines, hasEnded, node, streamer } from './harness.ts'

const { box, stream } = streamer()
const MUCH = 'some words on a line\n'.repeat(100_000)
const WHOLE = { splitBytes: 2 ** 30 }
const FOR_EVER = 'setInterval(() => {}, 1000)'

describe('a failure', () => {
  const failing = node(
    `console.log('partial'); for (let i = 0; i < 99; i++) console.error('no', i); process.exitCode = 7`,
  )

  it('shows the command, its exit code, the end of its stderr and the input file', async () => {
    const { error, dir } = await stream('a\n', ['-mapper', failing])
    expect(error).toContain(`The mapper \`${process.execPath} -e`)
    expect(error).toContain(`given ${dir}/in/a.txt, exited with code 7. Its stderr ends:\n    no 79\n`)
    expect(error).toMatch(/no 98$/)
    expect(existsSync(`${dir}/out`)).toBe(false)
  })

  it.each(['combiner', 'reducer'])('names a %s', async (role) => {
    expect((await stream('a\n', ['-mapper', CAT, `-${role}`, failing])).error).toMatch(`The ${role} \``)
  })

  it('is none with stream.non.zero.exit.is.failure=false, unless a signal cut the script short', async () => {
    const lenient = defines({ 'stream.non.zero.exit.is.failure': false })
    expect((await stream('a\n', [...lenient, '-mapper', failing])).text).toBe('partial\t\n')
    const killed = await stream('a\n', [...lenient, '-mapper', node(`process.kill(0, 'SIGKILL')`)])
    expect(killed.error).toContain('was killed by SIGKILL')
  })

  it('leaves no trace when the next attempt succeeds', async () => {
    const mark = box.path('has-failed')
    const mapper = node(`
      console.log('line'); console.error('reporter:counter:g,n,1')
      if (!fs.existsSync('${mark}')) fs.writeFileSync('${mark}', ''), process.exit(1)`)
    const result = await stream('', ['-mapper', mapper], { maxAttempts: 2 })
    expect(result).toMatchObject({ text: 'line\t\n', counters: { 'g.n': 1 }, maps: { attempts: 2 } })
  })

  it.each([
    ['', 'absent.py', "absent.py is neither on the PATH nor among the job's files"],
    ['#!/no/such/python\n', 'map.py', "is not on this machine: '#!/no/such/python'"],
    ['#!/bin/sh\r\n', 'map.py', 'map.py has Windows line ends'],
    ['#!/usr/bin/env node\r\n', 'map.py', 'map.py has Windows line ends'],
    ['\ufeff#!/bin/sh\n', 'map.py', 'map.py starts with a byte order mark'],
    ['import sys\n', 'map.py', 'map.py does not start with #!'],
  ])('to start %j as %s says why', async (source, mapper, why) => {
    expect((await stream('a\n', ['-file', box.write('map.py', source), '-mapper', mapper])).error).toContain(
      why,
    )
  })

  it('of the input is not taken for its end', async () => {
    expect((await stream({ 'a.gz': 'not gzip' }, ['-mapper', CAT])).error).toContain(
      'a.gz is damaged or is not gzip',
    )
  })
})

describe('a script may', () => {
  it('stop reading', async () => {
    const first = node(`const bytes = Buffer.alloc(4); fs.readSync(0, bytes); console.log(String(bytes))`)
    expect((await stream(MUCH, ['-mapper', first], WHOLE)).text).toBe('some\t\n')
    expect((await stream(MUCH, ['-mapper', CAT, '-reducer', first], WHOLE)).text).toBe('some\t\n')
  })

  it('write a great deal on both streams before it reads', async () => {
    const mapper = node(`
      for (const fd of [1, 2]) fs.writeFileSync(fd, 'chatter\\n'.repeat(500_000))
      fs.writeFileSync(2, 'x'.repeat(1_000_000) + '\\nlast\\n')
      console.log(fs.readFileSync(0).length)`)
    const { text, log, counters } = await stream(MUCH, ['-mapper', mapper, '-reducer', 'NONE'], WHOLE)
    expect(counters['mrpeer.output.records']).toBe(500_001)
    expect(text.endsWith(`\n${MUCH.length}\t\n`)).toBe(true)
    expect(log.length).toBeLessThan(256 * 1024)
    expect(log).toMatch(/characters of stderr were left out\]\nx+\nlast\n$/)
  })

  it('outlast the time-out for as long as it reports', async () => {
    const mapper = node(`
      const beat = setInterval(() => console.error('reporter:status:busy'), 20)
      setTimeout(() => clearInterval(beat), 3000)`)
    expect((await stream('', ['-D', 'mapred.task.timeout=2000', '-mapper', mapper])).state).toBe('succeeded')
  })
})

describe('a script and its children end', () => {
  const family = (name, then, stdout = 'ignore') =>
    node(`
      const child = child_process.spawn(process.execPath, ['-e', '${FOR_EVER}'], { stdio: ['inherit', '${stdout}', 'inherit'] })
      child.unref()
      fs.writeFileSync('${box.path(name)}.new', JSON.stringify([process.pid, child.pid]))
      fs.renameSync('${box.path(name)}.new', '${box.path(name)}')
      ${then}`)
  const pidsIn = (name) =>
    until('the script to start', () => existsSync(box.path(name)) && JSON.parse(box.read(name)))
  const ended = async (name) => {
    const pids = await pidsIn(name)
    await until('the scripts to end', () => pids.every(hasEnded))
  }

  it('when it exits', async () => {
    expect((await stream(MUCH, ['-mapper', family('exits', '')], WHOLE)).state).toBe('succeeded')
    await ended('exits')
  })

  it('when it fails, though a child holds its stdout', async () => {
    const { error } = await stream('', ['-mapper', family('fails', 'process.exit(2)', 'inherit')])
    expect(error).toContain('exited with code 2')
    await ended('fails')
  })

  it('when it is silent for too long', async () => {
    const { error } = await stream(
      MUCH,
      ['-D', 'mapreduce.task.timeout=500', '-mapper', node(FOR_EVER)],
      WHOLE,
    )
    expect(error).toContain('neither read nor wrote for 0.5 s')
  })

  it('when the job is cancelled', async () => {
    const stop = new AbortController()
    const job = stream('', ['-mapper', family('cancelled', FOR_EVER)], { signal: stop.signal })
    await pidsIn('cancelled')
    stop.abort()
    expect((await job).state).toBe('cancelled')
    await ended('cancelled')
  })

  it('when the command is killed', async () => {
    const mapper = family('killed', FOR_EVER)
    const command = box.spawn([
      'streaming',
      '-input',
      box.write('empty', ''),
      '-output',
      'out',
      '-mapper',
      mapper,
    ])
    await pidsIn('killed')
    await command.kill()
    await ended('killed')
  })
})
