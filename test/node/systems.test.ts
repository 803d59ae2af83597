// What differs on other systems, as far as Linux can stand in for them.

import { spawn } from 'node:child_process'
import { existsSync, mkdirSync, renameSync, statSync, symlinkSync } from 'node:fs'
import { describe, expect, onTestFinished, test } from 'vitest'
import { OutputFolder } from '../../jobs/engine/output/folder.ts'
import { isOnLocalDisk } from '../../jobs/process/linux.ts'
import { commandFor } from '../../jobs/streaming/script/shebang.ts'
import { isBeaconOpen, openBeacon } from '../../node/home/beacon.ts'
import { folderSink } from '../../scheduler/files/folder-sink.ts'
import { sandbox } from '../e2e/fixtures.ts'

test('on Windows a command says in one line to use WSL', async () => {
  const box = sandbox()
  const preload = box.write('windows.cjs', "Object.defineProperty(process, 'platform', { value: 'win32' })")
  const { code, stderr } = await box.cli(['up', 3], { env: { NODE_OPTIONS: `--require ${preload}` } })
  expect([code, stderr]).toEqual([2, expect.stringMatching(/^mrpeer: .*WSL.*\n$/)])
  expect(existsSync(box.home)).toBe(false)
})

test('elsewhere than on Linux, only the kind of file system that holds / counts as local', async () => {
  expect([await isOnLocalDisk('/', false), await isOnLocalDisk('/dev', false)]).toEqual([true, false])
})

test('a beacon that is a pipe stays open however often it is asked, and no child keeps it open', async () => {
  const box = sandbox()
  const [made, moved] = [box.path('made'), box.path('moved')]
  const close = await openBeacon(made, false)
  renameSync(made, moved)
  const child = spawn('sleep', ['600'], { stdio: 'ignore' })
  onTestFinished(() => void child.kill())
  expect(statSync(moved).isFIFO()).toBe(true)
  // A socket's backlog on macOS is 128.
  for (let asked = 0; asked < 200; asked++) expect(await isBeaconOpen(moved)).toBe(true)
  close()
  expect([await isBeaconOpen(moved), await isBeaconOpen(made)]).toEqual([false, false])
})

test('a script with no #! line is given to the shell, and a program is not', () => {
  const box = sandbox()
  const [bare, marked] = [box.write('bare', 'cat\n'), box.write('marked', '#!/bin/sh\ncat\n')]
  expect([bare, marked, process.execPath].map((file) => commandFor('map', file))).toEqual([
    ['/bin/sh', bare],
    [marked],
    [process.execPath],
  ])
})

describe('partitions that differ only in case', () => {
  const ignoresCase = (box) => existsSync(box.write('probe', '').replace(/probe$/, 'PROBE'))

  /** Where the disk tells them apart, a link makes the two names one folder. */
  function merge(box, folder) {
    mkdirSync(box.path(folder, 'city=Oslo'), { recursive: true })
    if (!ignoresCase(box)) symlinkSync('city=Oslo', box.path(folder, 'city=oslo'))
  }

  async function publish(box) {
    const { staging } = folderSink({ kind: 'folder', path: box.path('out'), staging: '.staging' })
    await staging.open()
    const shares = ['city=Oslo/part-00000', 'city=oslo/part-00001'].map((name, at) => {
      box.write(`.staging/attempt-${at}/${name}`, '')
      return { attempt: `attempt-${at}`, files: [{ name }] }
    })
    return staging.publish(shares)
  }

  test('are published where the disk tells them apart', async ({ skip }) => {
    const box = sandbox()
    if (ignoresCase(box)) skip()
    await publish(box)
    expect(existsSync(box.path('out/city=oslo/part-00001'))).toBe(true)
  })

  test('of two tasks are refused where it does not', async () => {
    const box = sandbox()
    merge(box, '.staging/output')
    await expect(publish(box)).rejects.toThrow('city=Oslo and city=oslo are one folder')
    expect(existsSync(box.path('out'))).toBe(false)
  })

  test('of one task are refused where it does not', () => {
    const box = sandbox()
    merge(box, 'attempt')
    const output = new OutputFolder(box.path('attempt'))
    expect(() => output.makeFolder('city=oslo')).toThrow('only in case')
    output.close()
  })
})
